//! Prompts: templates that are tested before they are published.
