//! How wasmtime is set up, and the clock that interrupts guests.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::thread::{self, Thread};
use std::time::Duration;

use wasmtime::{Config, Engine, PoolingAllocationConfig, WasmBacktraceDetails};

use super::limits::{
    MAX_CORE_INSTANCES, MAX_MEMORIES, MAX_STACK_BYTES, MAX_TABLE_ELEMENTS, MAX_TABLES,
};

/// Instances that can be alive at once. A call past that waits for a slot, within its deadline.
const SLOTS: u32 = 256;
const TICK: Duration = Duration::from_millis(4);
/// Ticks with no call after which the clock stops, so that an idle host does not wake the CPU.
const IDLE_TICKS: u32 = 250;

/// A pool pays for itself from the second call on, so a one-shot host goes without. So does one
/// that is refused the pool's address space.
pub(super) fn engine(pooled: bool) -> wasmtime::Result<Engine> {
    let mut config = Config::new();
    config
        .consume_fuel(true)
        .epoch_interruption(true)
        .max_wasm_stack(MAX_STACK_BYTES)
        .wasm_memory64(false)
        .wasm_backtrace_details(WasmBacktraceDetails::Disable)
        // Backtraces need only function names, and every byte is hashed each time it is loaded.
        .generate_address_map(false)
        .native_unwind_info(hookwell_journal::platform::NEEDS_UNWIND_INFO)
        // A replay must give the same answers on another processor.
        .relaxed_simd_deterministic(true);
    if pooled && let Ok(engine) = Engine::new(config.clone().allocation_strategy(pool())) {
        return Ok(engine);
    }
    Engine::new(&config)
}

fn pool() -> PoolingAllocationConfig {
    let mut pool = PoolingAllocationConfig::new();
    pool.total_component_instances(SLOTS)
        .total_stacks(SLOTS)
        .total_memories(SLOTS)
        .total_tables(SLOTS * 2)
        .total_core_instances(SLOTS * MAX_CORE_INSTANCES)
        .max_core_instances_per_component(MAX_CORE_INSTANCES)
        .max_memories_per_component(MAX_MEMORIES)
        .max_memories_per_module(MAX_MEMORIES)
        .max_tables_per_component(MAX_TABLES)
        .max_tables_per_module(MAX_TABLES)
        .table_elements(MAX_TABLE_ELEMENTS)
        .max_component_instance_size(16 << 20)
        .max_core_instance_size(16 << 20)
        .max_unused_warm_slots(16)
        // Clearing a few pages by hand is cheaper than giving them back and faulting them in.
        .linear_memory_keep_resident(256 << 10)
        .table_keep_resident(64 << 10)
        .pagemap_scan(wasmtime::Enabled::Auto);
    pool
}

/// Advances the engine's epoch while any call runs. At each tick a computing guest yields to its
/// caller, which looks at the deadline.
pub(super) struct Clock {
    shared: Arc<Demand>,
    thread: Thread,
}

#[derive(Default)]
struct Demand {
    calls: AtomicUsize,
    stopped: AtomicBool,
}

/// Keeps the clock going.
pub(super) struct Ticking<'a>(&'a Demand);

impl Clock {
    pub(super) fn start(engine: &Engine) -> io::Result<Self> {
        let shared = Arc::new(Demand::default());
        let (engine, demand) = (engine.weak(), shared.clone());
        let tick = move || {
            let mut idle = 0;
            while engine.upgrade().map(|engine| engine.increment_epoch()).is_some() {
                idle = if demand.calls.load(SeqCst) == 0 { idle + 1 } else { 0 };
                if idle > IDLE_TICKS {
                    demand.stopped.store(true, SeqCst);
                    if demand.calls.load(SeqCst) == 0 {
                        thread::park_timeout(Duration::from_secs(10));
                    }
                    demand.stopped.store(false, SeqCst);
                }
                thread::sleep(TICK);
            }
        };
        let thread = thread::Builder::new().name("hookwell-clock".into()).spawn(tick)?;
        Ok(Self { shared, thread: thread.thread().clone() })
    }

    pub(super) fn run(&self) -> Ticking<'_> {
        self.shared.calls.fetch_add(1, SeqCst);
        if self.shared.stopped.load(SeqCst) {
            self.thread.unpark();
        }
        Ticking(&self.shared)
    }
}

impl Drop for Ticking<'_> {
    fn drop(&mut self) {
        self.0.calls.fetch_sub(1, SeqCst);
    }
}
