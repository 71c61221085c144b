//! A line on the terminal that says how far a render has come.

use std::io::{IsTerminal, Write};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use forelook_render::Renderer;
use signal_hook::consts::{SIGINT, SIGTERM};

/// A render that is over sooner than this shows no line at all.
const TICK: Duration = Duration::from_millis(200);
const CLEAR_LINE: &str = "\r\x1b[2K";

/// While the line is shown, a signal waits for it to be cleared. At any other time it ends the process at once.
struct Signals {
    are_immediate: Arc<AtomicBool>,
    /// The signal's number, or 0.
    caught: Arc<AtomicUsize>,
}

static SIGNALS: LazyLock<Signals> = LazyLock::new(|| {
    let signals = Signals { are_immediate: Arc::new(true.into()), caught: Arc::default() };
    for signal in [SIGINT, SIGTERM] {
        _ = signal_hook::flag::register_conditional_default(signal, signals.are_immediate.clone());
        _ = signal_hook::flag::register_usize(signal, signals.caught.clone(), signal as usize);
    }
    signals
});

pub fn shown_during<T>(renderer: &Renderer, is_wanted: bool, render: impl FnOnce() -> T) -> T {
    if !is_wanted || !std::io::stderr().is_terminal() || std::env::var_os("TERM").is_some_and(|term| term == "dumb") {
        return render();
    }
    let (running, stopped) = mpsc::channel();
    std::thread::scope(|scope| {
        scope.spawn(move || show_until(&stopped, renderer));
        let _running = running;
        render()
    })
}

fn show_until(stopped: &Receiver<()>, renderer: &Renderer) {
    let start = Instant::now();
    let goes_on = || stopped.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout);
    if !goes_on() {
        return;
    }
    let caught = || SIGNALS.caught.load(Ordering::SeqCst) as i32;
    SIGNALS.are_immediate.store(false, Ordering::SeqCst);
    loop {
        let ((done, started), seconds) = (renderer.progress(), start.elapsed().as_secs_f32());
        _ = write!(std::io::stderr(), "{CLEAR_LINE}Rendering: {done} of {started} steps, {seconds:.1}s");
        if !goes_on() || caught() != 0 {
            break;
        }
    }
    _ = write!(std::io::stderr(), "{CLEAR_LINE}");
    SIGNALS.are_immediate.store(true, Ordering::SeqCst);
    if caught() != 0 {
        _ = signal_hook::low_level::emulate_default_handler(caught());
    }
}
