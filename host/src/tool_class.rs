//! What sort of thing each runtime's tools do, so that one guard works under every name.

use hookwell_registry::ToolClass;

/// The tools of Pi, Claude Code, Codex and Gemini CLI, in lower case. No package may take these
/// names.
const KNOWN: &[(ToolClass, &[&str])] = &[
    (
        ToolClass::Shell,
        &[
            "bash",
            "sh",
            "shell",
            "powershell",
            "run_shell_command",
            "exec_command",
            "shell_command",
            "local_shell",
            "unified_exec",
            "write_stdin",
            "monitor",
        ],
    ),
    (
        ToolClass::Read,
        &[
            "read",
            "grep",
            "find",
            "ls",
            "glob",
            "read_file",
            "read_many_files",
            "list_directory",
            "list_dir",
            "grep_search",
            "grep_files",
            "search_file_content",
            "view_image",
            "notebookread",
            // Hookwell's own.
            "recall",
            "skill_search",
            "skill_read",
        ],
    ),
    (
        ToolClass::Write,
        &["write", "edit", "multiedit", "notebookedit", "apply_patch", "write_file", "replace"],
    ),
    (
        ToolClass::Network,
        &["webfetch", "websearch", "web_fetch", "web_search", "google_web_search"],
    ),
    (
        ToolClass::Other,
        &[
            "task",
            "agent",
            "skill",
            "todowrite",
            "write_todos",
            "update_plan",
            "activate_skill",
            "save_memory",
        ],
    ),
];

impl crate::Config {
    /// The class of a runtime's own tool: the admin's word first, then the built-in table.
    pub(crate) fn class_of(&self, tool: &str) -> Option<ToolClass> {
        let tool = tool.trim();
        let set = self.tool_classes.iter().find(|(name, _)| name.eq_ignore_ascii_case(tool));
        let known = || {
            KNOWN.iter().find(|(_, names)| names.iter().any(|name| name.eq_ignore_ascii_case(tool)))
        };
        set.map(|(_, class)| *class).or_else(|| known().map(|(class, _)| *class))
    }
}
