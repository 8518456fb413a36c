//! Skills: `SKILL.md` folders, taken as people write them.
