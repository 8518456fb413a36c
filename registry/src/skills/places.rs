//! Where Claude Code, Codex, Gemini CLI and Pi keep skills.

use std::path::{Path, PathBuf};

const IN_PROJECT: [&str; 5] =
    [".agents/skills", ".claude/skills", ".codex/skills", ".gemini/skills", ".pi/skills"];
const IN_HOME: [&str; 5] =
    [".agents/skills", ".claude/skills", ".codex/skills", ".gemini/skills", ".pi/agent/skills"];
/// Variables that move a host's folder out of the home.
const MOVED_BY: [&str; 3] = ["CLAUDE_CONFIG_DIR", "CODEX_HOME", "PI_CODING_AGENT_DIR"];

/// The folders that exist, nearest first: from `cwd` up to its git root, then the user's.
pub(super) fn places(cwd: &Path, home: Option<&Path>) -> Vec<PathBuf> {
    let levels = cwd.ancestors().position(|folder| folder.join(".git").exists()).unwrap_or(0);
    let project =
        cwd.ancestors().take(levels + 1).flat_map(|at| IN_PROJECT.map(|path| at.join(path)));
    let moved = MOVED_BY.into_iter().filter_map(std::env::var_os).filter(|path| !path.is_empty());
    let user = home.into_iter().flat_map(|home| IN_HOME.map(|path| home.join(path)));
    let all = project.chain(moved.map(|path| Path::new(&path).join("skills"))).chain(user);
    all.filter(|path| path.is_dir()).collect()
}
