import { usePackages } from "../api/hooks.ts";
import { visible } from "../format.ts";
import { numberIn, setQuery, useRoute } from "../router.ts";
import { Header, Time } from "../ui/parts.tsx";
import { Await, Empty } from "../ui/states.tsx";
import { Effects } from "./labels.tsx";

const PAGE = 40;

export function History() {
  return (
    <div class="page">
      <Header title="History">Every change to the packages: what, who, when and why.</Header>
      <HistoryTable />
    </div>
  );
}

export function HistoryTable({ name }: { name?: string }) {
  const offset = numberIn(useRoute().query, "offset") ?? 0;
  const query = usePackages("package/history", { package: name, limit: offset + PAGE + 1 });
  return (
    <Await query={query} what="the history">
      {({ history }) =>
        history.length === 0 ? (
          <Empty icon="history" title="Nothing has changed yet">
            Publishing, enabling or rolling back <a href="/packages">a package</a> is recorded here.
          </Empty>
        ) : (
          <>
            <ol class="card history">
              {history
                .slice(offset, offset + PAGE)
                .map(({ generation, time, who, why, effects }) => (
                  <li data-row tabIndex={-1}>
                    <div>
                      <strong>{visible(who)}</strong>
                      <small>
                        <Time value={time} /> · generation {generation}
                      </small>
                    </div>
                    <div>
                      <Effects effects={effects} />
                      {why && <q>{visible(why)}</q>}
                    </div>
                  </li>
                ))}
            </ol>
            {history.length > PAGE && (
              <div class="pager">
                <span class="grow" />
                <button
                  disabled={offset === 0}
                  onClick={() => setQuery({ offset: Math.max(0, offset - PAGE) })}
                >
                  Newer
                </button>
                <button
                  disabled={history.length <= offset + PAGE}
                  onClick={() => setQuery({ offset: offset + PAGE })}
                >
                  Older
                </button>
              </div>
            )}
          </>
        )
      }
    </Await>
  );
}
