//! The floor: wasmtime alone, pooled and pre-linked, with fuel and epochs on and nothing else.

use wasmtime::component::{Component, ComponentExportIndex, InstancePre, Linker};
use wasmtime::{Config, Enabled, Engine, PoolingAllocationConfig, Store};

pub struct Bare {
    linked: InstancePre<()>,
    gate: ComponentExportIndex,
    context: String,
}

impl Bare {
    pub fn new(component: &[u8], settings: &serde_json::Value) -> Self {
        let mut pool = PoolingAllocationConfig::new();
        pool.linear_memory_keep_resident(256 << 10)
            .table_keep_resident(64 << 10)
            .pagemap_scan(Enabled::Auto);
        let engine = Engine::new(
            Config::new().consume_fuel(true).epoch_interruption(true).allocation_strategy(pool),
        )
        .unwrap();
        let component = Component::new(&engine, component).unwrap();
        let mut linker = Linker::new(&engine);
        linker.define_unknown_imports_as_traps(&component).unwrap();
        let hooks = component.get_export_index(None, "hookwell:extension/hooks@1.0.0");
        let gate = component.get_export_index(hooks.as_ref(), "gate").unwrap();
        let context = serde_json::json!({"session": "", "seq": 0, "time_ms": 0, "extension": "bare", "role": "decide", "settings": settings});
        Self {
            linked: linker.instantiate_pre(&component).unwrap(),
            gate,
            context: context.to_string(),
        }
    }

    /// On a fresh instance. `class` is what the host would have told the guest.
    pub fn call(&self, event: &str, class: &str) -> String {
        let context = format!("{{\"tool_class\":\"{class}\",{}", &self.context[1..]);
        let mut store = Store::new(self.linked.engine(), ());
        store.set_fuel(1_000_000_000).unwrap();
        store.set_epoch_deadline(1);
        let instance = self.linked.instantiate(&mut store).unwrap();
        let gate = instance
            .get_typed_func::<_, (Result<String, String>,)>(&mut store, &self.gate)
            .unwrap();
        gate.call(&mut store, (event, context.as_str())).unwrap().0.unwrap()
    }
}
