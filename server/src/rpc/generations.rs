//! The registry's generation, which any process may change. One task looks for all who ask.

use std::sync::Arc;
use std::time::Duration;

use hookwell::Host;
use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::sync::watch;

const POLL: Duration = Duration::from_millis(250);

#[derive(Clone)]
pub(super) struct Generations {
    host: Host,
    /// There for as long as the task is.
    sender: Arc<Mutex<Option<watch::Sender<u64>>>>,
}

impl Generations {
    pub fn new(host: Host) -> Self {
        Self { host, sender: Arc::default() }
    }

    pub fn watch(&self, runtime: &Handle) -> watch::Receiver<u64> {
        let start = || {
            runtime.spawn(self.clone().poll());
            watch::Sender::new(0)
        };
        self.sender.lock().get_or_insert_with(start).subscribe()
    }

    /// `None` if the registry cannot be read, which every request that needs it reports.
    pub async fn current(&self) -> Option<u64> {
        let host = self.host.clone();
        let read = move || Some(host.registry().current().ok()?.number());
        tokio::task::spawn_blocking(read).await.ok()?
    }

    async fn poll(self) {
        loop {
            tokio::time::sleep(POLL).await;
            let current = self.current().await;
            let mut sender = self.sender.lock();
            sender.take_if(|sender| sender.is_closed());
            let Some(sender) = &*sender else { return };
            if let Some(number) = current {
                sender.send_if_modified(|known| std::mem::replace(known, number) != number);
            }
        }
    }
}
