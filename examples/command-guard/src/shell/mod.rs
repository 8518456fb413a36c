//! Follows a script as a shell would, running nothing.
//!
//! Every branch is taken, in order. What the text itself settles (variables, the working folder,
//! what `echo` feeds a pipe) is tracked, and the rest is [`UNKNOWN`](crate::text::UNKNOWN).

mod builtins;
mod expand;
pub mod limits;
mod output;
mod rough;
mod walk;
mod wrappers;

use std::collections::BTreeMap;
use std::rc::Rc;

use rable::Node;

use crate::places::resolve;
use crate::policy::{Danger, Family, Judged, Policy};
use crate::rules;
use crate::text::{DOWNLOAD, base_name};

/// Levels of compound commands, substitutions, wrappers and function calls.
pub const MOST_DEPTH: usize = 100;
/// Bytes of expansion, with a few for every step, so that loops and doubling variables end.
const BUDGET: usize = 8 << 20;

pub struct Shell<'a> {
    pub policy: &'a Policy<'a>,
    scope: Scope,
    /// What the script has written to files, for when it then runs them.
    files: BTreeMap<String, String>,
    functions: Vec<(String, Rc<Node>)>,
    /// The functions being followed, each with the number of pipelines open when it was called.
    calls: Vec<(String, usize)>,
    pipelines: usize,
    depth: usize,
    budget: usize,
}

/// What a subshell cannot change for its parent.
#[derive(Clone, Default)]
struct Scope {
    cwd: String,
    earlier_folders: Vec<String>,
    variables: BTreeMap<String, String>,
}

impl<'a> Shell<'a> {
    pub fn new(policy: &'a Policy<'a>) -> Self {
        Self {
            policy,
            scope: Scope { cwd: policy.places.start.clone(), ..Scope::default() },
            files: BTreeMap::new(),
            functions: Vec::new(),
            calls: Vec::new(),
            pipelines: 0,
            depth: 0,
            budget: BUDGET,
        }
    }

    /// Judges a script that reads `stdin`, and gives what it would print.
    pub fn script(&mut self, text: &str, stdin: &str) -> Judged<String> {
        if self.depth > 0 {
            self.spend(text.len())?;
        }
        self.flag_if_downloaded(text)?;
        // A shell would take a carriage return as part of a word, but it is never meant as one.
        let unix = text.contains('\r').then(|| text.replace("\r\n", "\n"));
        let text = unix.as_deref().unwrap_or(text).trim_start_matches('\u{FEFF}');
        self.nested(|shell| match shell.parse(text)? {
            Some(nodes) => shell.sequence(&mut nodes.iter(), stdin),
            None => shell.roughly(text).map(|()| String::new()),
        })
    }

    /// Judges a script in a process of its own.
    pub fn child_script(&mut self, text: &str, stdin: &str) -> Judged<String> {
        self.subshell(&mut |shell| shell.script(text, stdin))
    }

    /// Judges a program with its expanded arguments, and gives what it would print.
    pub fn run(&mut self, words: &[String], stdin: &str) -> Judged<String> {
        let Some((first, args)) = words.split_first() else { return Ok(String::new()) };
        self.spend(words.len() * 4)?;
        // macOS finds `RM` as well, and Git Bash `rm.exe`.
        let program = base_name(first).to_ascii_lowercase();
        let program = program.strip_suffix(".exe").unwrap_or(&program);
        self.nested(|shell| {
            if let Some(script) = shell.written(first).filter(|_| first.contains('/')) {
                return shell.shell_script(&script, args, stdin);
            }
            if let Some(output) = shell.builtin(program, args, stdin)? {
                return Ok(output);
            }
            if let Some(output) = shell.wrapper(program, args, stdin)? {
                return Ok(output);
            }
            if program == "find" {
                return rules::find::judge(shell, args);
            }
            rules::judge(shell, program, args, stdin)?;
            shell.output(program, args, stdin)
        })
    }

    pub fn flag(&self, family: Family, reason: impl Into<String>) -> Judged {
        self.policy.flag(family, reason)
    }

    /// For text that is about to be run as a program.
    pub fn flag_if_downloaded(&self, program: &str) -> Judged {
        if program.trim_start().starts_with(DOWNLOAD) {
            self.flag(Family::Download, "runs a script straight from the network")?;
        }
        Ok(())
    }

    /// The absolute path that `word` names here.
    pub fn path(&self, word: &str) -> String {
        resolve(&self.scope.cwd, word)
    }

    /// What the script has put in the file `word`.
    pub fn written(&self, word: &str) -> Option<String> {
        if self.files.is_empty() { None } else { self.files.get(&self.path(word)).cloned() }
    }

    pub fn change_folder(&mut self, word: &str) {
        let folder = self.path(word);
        self.scope.earlier_folders.push(std::mem::replace(&mut self.scope.cwd, folder));
    }

    /// The syntax tree, unless the text is not Bash or is past the parser's limits.
    fn parse(&mut self, text: &str) -> Judged<Option<Vec<Node>>> {
        let Some(cost) = limits::parsing_cost(text) else { return Ok(None) };
        self.spend(cost * 6)?;
        Ok(rable::parse(text, true).ok())
    }

    fn write(&mut self, word: &str, text: &str, appends: bool) -> Judged {
        rules::files::write(self, word, appends)?;
        self.spend(text.len())?;
        let file = self.files.entry(self.path(word)).or_default();
        if !appends {
            file.clear();
        }
        file.push_str(text);
        Ok(())
    }

    fn set(&mut self, name: &str, value: String) {
        self.scope.variables.insert(name.to_owned(), value);
    }

    fn subshell(&mut self, body: &mut dyn FnMut(&mut Self) -> Judged<String>) -> Judged<String> {
        let Scope { earlier_folders, variables, .. } = &self.scope;
        let texts = earlier_folders.iter().chain(variables.values());
        self.spend(texts.map(|text| text.len() / 8 + 4).sum())?;
        let outer = self.scope.clone();
        let output = body(self);
        self.scope = outer;
        output
    }

    fn nested<T>(&mut self, body: impl FnOnce(&mut Self) -> Judged<T>) -> Judged<T> {
        if self.depth >= MOST_DEPTH {
            return Err(Danger { reason: "is nested too deeply to judge".to_owned() });
        }
        self.depth += 1;
        let judged = body(self);
        self.depth -= 1;
        judged
    }

    pub fn spend(&mut self, amount: usize) -> Judged {
        let left = self.budget.checked_sub(amount);
        self.budget =
            left.ok_or_else(|| Danger { reason: "expands too far to judge".to_owned() })?;
        Ok(())
    }
}
