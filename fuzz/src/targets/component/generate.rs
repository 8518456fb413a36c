//! Makes a component of an input: a line with an answer that lies in the guest's memory, a byte that
//! chooses the mask, and the module at the heart of `frame.wat`. Bytes that do not start as a module
//! are turned into one by `fuzz/smith`, if `HOOKWELL_FUZZ_SMITH` names it.

use std::fmt::Write as _;
use std::io::Write;
use std::process::{Command, Stdio};

const FRAME: &str = include_str!("frame.wat");
/// The frame's first section, an empty core module, follows its eight bytes of header.
const PLACEHOLDER: &[u8] = b"\x01\x08\0asm\x01\0\0\0";

pub fn component(input: &[u8]) -> Option<Vec<u8>> {
    let mut parts = input.splitn(2, |&byte| byte == b'\n');
    let (answer, (choice, rest)) = (parts.next()?, parts.next()?.split_first()?);
    let module = if rest.starts_with(b"\0asm") { rest.to_vec() } else { smith(rest)? };

    let mut escaped = String::new();
    answer.iter().try_for_each(|byte| write!(escaped, "\\{byte:02x}")).ok()?;
    // Masked to 0, whatever the module returns points to the answer.
    let mask = [0, 0, 0xFC, -1][usize::from(choice & 3)];
    let frame = FRAME
        .replace("LENGTH", &answer.len().to_string())
        .replace("MASK", &mask.to_string())
        .replace("ANSWER", &escaped);
    let frame = wat::parse_str(frame).unwrap();
    let (header, sections) = frame.split_at(8);
    let size = [0, 7, 14, 21].map(|shift| (module.len() >> shift) as u8 | 0x80);
    Some([header, &[1], &size, &[0], &module, sections.strip_prefix(PLACEHOLDER).unwrap()].concat())
}

fn smith(entropy: &[u8]) -> Option<Vec<u8>> {
    let mut command = Command::new(std::env::var_os("HOOKWELL_FUZZ_SMITH")?);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut smith = command.spawn().unwrap();
    smith.stdin.take().unwrap().write_all(entropy).unwrap();
    let output = smith.wait_with_output().unwrap();
    output.status.success().then_some(output.stdout)
}
