//! The edits and checks of a command line, as far as its words tell.

use hookwell_guest::Context;
use rable::{ListOperator, Node, NodeKind};

use crate::{Work, matches_any, project_path};

/// Matched against a command's words, once runners such as `npx` are taken off.
const CHECKS: &str = "pytest,py.test,tox,nox,unittest,mypy,pyright,ruff check,flake8,pylint,\
    jest,vitest,mocha,tsc,eslint,playwright test,cypress run,node --test,deno test,deno check,\
    cargo test,cargo nextest,cargo check,cargo clippy,cargo build,go test,go vet,go build,\
    golangci-lint,dotnet test,dotnet build,swift test,swift build,mix test,rspec,rails test,\
    phpunit,ctest,cmake --build,ninja,bazel test,bazel build,zig build,flutter test,dart test,\
    manage.py test,hookwell test,terraform validate,shellcheck";
const TASK_RUNNERS: [&str; 11] =
    ["npm", "pnpm", "yarn", "bun", "make", "just", "rake", "gradle", "gradlew", "mvn", "mvnw"];
const CHECK_TASKS: [&str; 10] =
    ["test", "tests", "t", "check", "typecheck", "lint", "build", "verify", "e2e", "spec"];
const RUNNERS: [&str; 9] = ["sudo", "env", "time", "nice", "timeout", "npx", "bunx", "uvx", "exec"];
/// With more brackets and operators than this, only the first line is read: the parser recurses.
const MOST_MARKS: usize = 500;
const MOST_SUBSTITUTIONS: usize = 16;
const MOST_BYTES: usize = 64 << 10;

pub fn work_of(command: &str, context: &Context) -> Vec<Work> {
    let mut reader = Reader { context, work: Vec::new(), folder: ".".to_owned(), pipefail: false };
    reader.script(command, false);
    reader.work
}

struct Reader<'a> {
    context: &'a Context,
    work: Vec<Work>,
    folder: String,
    pipefail: bool,
}

impl Reader<'_> {
    fn script(&mut self, text: &str, masked: bool) {
        let is_modest = |text: &&str| {
            text.len() <= MOST_BYTES
                && text.bytes().filter(|byte| b";&|({!".contains(byte)).count() <= MOST_MARKS
                && text.matches("$(").count() <= MOST_SUBSTITUTIONS
        };
        let text = [text, text.lines().next().unwrap_or_default()].into_iter().find(is_modest);
        let nodes = text.and_then(|text| rable::parse(text, true).ok()).unwrap_or_default();
        for (index, node) in nodes.iter().enumerate() {
            self.node(node, masked || index + 1 < nodes.len());
        }
    }

    fn node(&mut self, node: &Node, masked: bool) {
        match &node.kind {
            NodeKind::List { items } => {
                for (index, item) in items.iter().enumerate() {
                    let passes_on =
                        index + 1 == items.len() || item.operator == Some(ListOperator::And);
                    let earlier = self.work.len();
                    self.node(&item.command, masked || !passes_on);
                    // Nothing waits for a check in the background.
                    if item.operator == Some(ListOperator::Background) {
                        let started = self.work.split_off(earlier).into_iter();
                        self.work
                            .extend(started.filter(|work| !matches!(work, Work::Check { .. })));
                    }
                }
            }
            NodeKind::Pipeline { commands, .. } => {
                for (index, command) in commands.iter().enumerate() {
                    self.node(command, masked || (index + 1 < commands.len() && !self.pipefail));
                }
            }
            NodeKind::Subshell { body, .. } => {
                let folder = self.folder.clone();
                self.node(body, masked);
                self.folder = folder;
            }
            NodeKind::BraceGroup { body, .. } | NodeKind::Time { pipeline: body, .. } => {
                self.node(body, masked);
            }
            NodeKind::For { body, .. } | NodeKind::While { body, .. } => self.node(body, true),
            NodeKind::If { condition, then_body, else_body, .. } => {
                let branches = [condition, then_body].into_iter().chain(else_body);
                branches.for_each(|branch| self.node(branch, true));
            }
            NodeKind::Command { words, redirects, .. } => {
                for redirect in redirects {
                    if let NodeKind::Redirect { op, target, .. } = &redirect.kind
                        && matches!(op.as_str(), ">" | ">>" | ">|" | "&>")
                    {
                        self.change(Work::Edit, &unquoted(target));
                    }
                }
                let words: Vec<_> = words.iter().map(unquoted).collect();
                self.command(&words.iter().map(String::as_str).collect::<Vec<_>>(), masked);
            }
            _ => {}
        }
    }

    fn command(&mut self, words: &[&str], masked: bool) {
        let Some((path, args)) = without_runners(words).split_first() else { return };
        let program = path.rsplit('/').next().unwrap_or(path);
        let has_flag = |letter| {
            args.iter()
                .any(|arg| arg.starts_with('-') && !arg.starts_with("--") && arg.contains(letter))
        };
        let operands: Vec<&str> =
            args.iter().copied().filter(|arg| !arg.starts_with('-') && !arg.is_empty()).collect();
        let in_place = has_flag('i') || args.iter().any(|arg| arg.starts_with("--in-place"));
        let (edited, removed): (&[&str], &[&str]) = match (program, operands.as_slice()) {
            ("cd", [folder]) => return self.folder = self.path(folder),
            ("set", options) => return self.pipefail |= options.contains(&"pipefail"),
            ("sh" | "bash" | "zsh", [script, ..]) if has_flag('c') => {
                return self.script(script, masked);
            }
            ("sed" | "perl", [_script, files @ ..]) if in_place => (files, &[]),
            ("tee" | "touch" | "truncate", files) => (files, &[]),
            ("cp" | "ln" | "install", [_, .., target]) => (std::slice::from_ref(target), &[]),
            ("mv", [sources @ .., target]) | ("git", ["mv", sources @ .., target]) => {
                (std::slice::from_ref(target), sources)
            }
            ("rm" | "unlink", files) | ("git", ["rm", files @ ..]) => (&[], files),
            ("patch", _) | ("git", ["apply", ..]) => (&["(a patch)"], &[]),
            _ if self.is_check(program, args, &operands) => {
                return self.work.push(Work::Check { masked });
            }
            _ => return,
        };
        removed.iter().for_each(|file| self.change(Work::Remove, file));
        edited.iter().for_each(|file| self.change(Work::Edit, file));
    }

    fn is_check(&self, program: &str, args: &[&str], operands: &[&str]) -> bool {
        let only_shows = ["--help", "-h", "--version", "--list", "--collect-only", "--dry-run"];
        if args.iter().any(|arg| only_shows.contains(arg)) {
            return false;
        }
        let names_check =
            |name: &str| name.split([':', '-', '_', '.']).any(|piece| CHECK_TASKS.contains(&piece));
        let toolchain = usize::from(args.first().is_some_and(|arg| arg.starts_with('+')));
        let line = format!("{program} {} ", args[toolchain..].join(" "));
        let is_script =
            program.split(['-', '_', '.']).any(|piece| matches!(piece, "test" | "tests"));
        let runs_task = TASK_RUNNERS.contains(&program)
            && !operands
                .first()
                .is_some_and(|verb| ["install", "i", "add", "remove"].contains(verb))
            && (operands.iter().any(|task| names_check(task))
                || (program == "make" && operands.is_empty()));
        // `test -f x` is the shell's own, and `scripts/test` is not.
        (is_script && (program != "test" || args.is_empty()))
            || runs_task
            || CHECKS
                .split(',')
                .any(|check| line.strip_prefix(check).is_some_and(|rest| rest.starts_with(' ')))
            || matches_any(line.trim_end(), self.context.setting_list("check_commands"))
    }

    fn change(&mut self, work: fn(String) -> Work, file: &str) {
        if !file.starts_with("/dev/") && !file.is_empty() {
            self.work.push(work(project_path(&self.path(file), self.context)));
        }
    }

    fn path(&self, file: &str) -> String {
        if file.starts_with(['/', '~']) {
            file.to_owned()
        } else {
            format!("{}/{file}", self.folder)
        }
    }
}

fn without_runners<'w>(mut words: &'w [&'w str]) -> &'w [&'w str] {
    loop {
        words = match words {
            ["uv" | "poetry" | "pipenv", "run", rest @ ..]
            | ["bundle" | "pnpm" | "npm" | "yarn", "exec", rest @ ..]
            | ["python" | "python3", "-m", rest @ ..] => rest,
            ["python" | "python3" | "node" | "bash" | "sh", rest @ ..]
                if rest.first().is_some_and(|script| !script.starts_with('-')) =>
            {
                rest
            }
            [first, rest @ ..]
                if RUNNERS.contains(first)
                    || first.contains('=')
                    || first.starts_with(|c: char| c == '-' || c.is_ascii_digit()) =>
            {
                rest
            }
            _ => return words,
        };
    }
}

fn unquoted(word: &Node) -> String {
    let NodeKind::Word { value, .. } = &word.kind else { return String::new() };
    shlex::split(value).map_or_else(|| value.clone(), |pieces| pieces.join(" "))
}
