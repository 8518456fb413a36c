//! Tools, skills and prompts over the Model Context Protocol.
