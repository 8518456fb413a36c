//! `config.toml` as people save it.

use hookwell::Host;

use crate::rig::*;

fn timeout_from(config: &[u8]) -> Result<u128, String> {
    let rig = Rig::new();
    std::fs::write(rig.host.home().join("config.toml"), config).unwrap();
    Host::open(rig.host.home())
        .map(|host| host.config().dispatch_timeout().as_millis())
        .map_err(|error| error.to_string())
}

#[test]
fn a_bom_crlf_blank_lines_letter_case_and_utf16_make_no_difference() {
    let text = "\u{feff}\r\n\r\ndurability = \"SYNC\"\r\ndispatch_timeout_ms = 7\r\n";
    let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!([timeout_from(text.as_bytes()), timeout_from(&utf16)], [Ok(7), Ok(7)]);
}

#[test]
fn a_mistake_is_named_with_its_line_and_shows_no_password() {
    let cases = [
        ("\nduribility = \"sync\"", "line 2: unknown field `duribility`"),
        ("durability = \"always\"", "line 1: durability is \"os\" or \"sync\""),
        ("format = 2\nnew = 1", "upgrade Hookwell"),
        ("[storage]\nurl = \"postgres://app:hunter2@db", "line 2"),
        ("storage = \"postgres://app:hunter2@db\"", "line 1: invalid type"),
        ("format = 0", "write format = 1"),
    ];
    for (config, words) in cases {
        let error = timeout_from(config.as_bytes()).unwrap_err();
        assert!(
            error.contains(words) && error.contains("config.toml") && !error.contains("hunter2"),
            "{error}"
        );
    }
}

#[test]
fn the_hosts_copy_of_the_guest_contract_is_the_sdks() {
    assert_eq!(
        include_str!("../../wit/extension.wit"),
        include_str!("../../../sdk-guest/wit/extension.wit")
    );
}
