//! Skills and prompts.

mod check;
mod documents;
mod limits;
mod scanning;

use std::fs;
use std::path::Path;

fn write(root: &Path, path: &str, contents: impl AsRef<[u8]>) {
    let path = root.join(path);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, contents).unwrap();
}

fn skill(name: &str, description: &str) -> String {
    format!("---\nname: {name}\ndescription: {description}\n---\n\nSteps for {name}.\n")
}
