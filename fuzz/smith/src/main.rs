//! Turns any bytes on standard input into a valid core module that fits the fuzzer's `frame.wat`.

use std::error::Error;
use std::io::{self, Read, Write};

use arbitrary::Unstructured;
use wasm_encoder::ValType::{self, I32, I64};
use wasm_encoder::{
    CodeSection, EntityType, ExportKind, ExportSection, Function, FunctionSection, ImportSection,
    MemoryType, TypeSection,
};
use wasm_smith::{Config, Module};

const FUNCTIONS: [(&str, &str, &[ValType]); 10] = [
    ("host", "log", &[I32; 3]),
    ("host", "panicked", &[I32; 4]),
    ("host", "get", &[I32; 3]),
    ("host", "set", &[I32; 4]),
    ("host", "remove", &[I32; 2]),
    ("host", "keys", &[I32]),
    ("host", "read", &[I32, I32, I32, I64, I32, I32]),
    ("easy", "say", &[]),
    ("easy", "remember", &[I32]),
    ("easy", "recall", &[I32]),
];

fn main() -> Result<(), Box<dyn Error>> {
    let mut input = Vec::new();
    io::stdin().read_to_end(&mut input)?;
    let (choices, entropy) = input.split_first().ok_or("no input")?;
    let chooses = |bit: u8| choices & (1 << bit) != 0;
    let config = Config {
        available_imports: Some(imports()),
        exports: Some(exports()),
        allow_start_export: chooses(0),
        disallow_traps: chooses(1),
        reference_types_enabled: chooses(2),
        // The sandbox refuses these, so they are tried only now and then.
        exceptions_enabled: *choices == 255,
        gc_enabled: *choices == 254,
        memory64_enabled: *choices == 253,
        threads_enabled: *choices == 252,
        max_types: 16,
        max_imports: 12,
        max_globals: 8,
        max_funcs: 8,
        max_memories: 3,
        max_memory32_bytes: 20 << 20,
        max_tables: 3,
        max_table_elements: 60_000,
        max_data_segments: 2,
        max_element_segments: 2,
        ..Config::default()
    };
    let module = Module::new(config, &mut Unstructured::new(entropy))?;
    Ok(io::stdout().write_all(&module.to_bytes())?)
}

fn imports() -> Vec<u8> {
    let (mut types, mut imports) = (TypeSection::new(), ImportSection::new());
    for (index, (module, name, parameters)) in (0..).zip(FUNCTIONS) {
        types.ty().function(parameters.iter().copied(), []);
        imports.import(module, name, EntityType::Function(index));
    }
    let memory = MemoryType {
        minimum: 2,
        maximum: None,
        memory64: false,
        shared: false,
        page_size_log2: None,
    };
    imports.import("base", "memory", memory);
    let mut module = wasm_encoder::Module::new();
    module.section(&types).section(&imports);
    module.finish()
}

fn exports() -> Vec<u8> {
    let mut types = TypeSection::new();
    types.ty().function([I32; 4], [I32]);
    let mut body = Function::new([]);
    body.instructions().unreachable().end();
    let mut module = wasm_encoder::Module::new();
    module
        .section(&types)
        .section(FunctionSection::new().function(0))
        .section(ExportSection::new().export("run", ExportKind::Func, 0))
        .section(CodeSection::new().function(&body));
    module.finish()
}
