import { usePackages } from "../api/hooks.ts";
import { PackageSearch, PackageTable } from "../packages/list.tsx";
import { promptHref } from "../router.ts";
import { Icon } from "../ui/icon.tsx";
import { Header } from "../ui/parts.tsx";
import { Await, Empty } from "../ui/states.tsx";

export function PromptList() {
  const list = usePackages("package/list", {});
  return (
    <div class="page">
      <Header
        title="Prompts"
        actions={
          <a class="button primary" href="/prompts/new">
            <Icon name="plus" /> New prompt
          </a>
        }
      >
        Templates with versions, which must pass their tests to be published.
      </Header>
      <div class="row">
        <PackageSearch label="Search prompts" />
      </div>
      <Await query={list} what="prompts">
        {({ packages }) => (
          <PackageTable
            packages={packages.filter(({ kind }) => kind === "prompt")}
            link={promptHref}
          >
            <Empty icon="prompt" title="No prompts yet">
              <a href="/prompts/new">Start one</a> from a template that passes its own test.
            </Empty>
          </PackageTable>
        )}
      </Await>
    </div>
  );
}
