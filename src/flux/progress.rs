//! A line on the terminal that says how far a render has come.

use std::io::{IsTerminal, Write};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use forelook_render::Renderer;

/// A render that is over sooner than this shows no line at all.
const TICK: Duration = Duration::from_millis(200);
const CLEAR_LINE: &str = "\r\x1b[2K";

pub fn shown_during<T>(renderer: &Renderer, is_wanted: bool, render: impl FnOnce() -> T) -> T {
    if !is_wanted || !std::io::stderr().is_terminal() || std::env::var_os("TERM").is_some_and(|term| term == "dumb") {
        return render();
    }
    let (running, stopped) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            let start = Instant::now();
            while stopped.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                let (done, started) = renderer.progress();
                _ = write!(
                    std::io::stderr(),
                    "{CLEAR_LINE}Rendering: {done} of {started} steps, {:.1}s",
                    start.elapsed().as_secs_f32()
                );
            }
            if start.elapsed() >= TICK {
                _ = write!(std::io::stderr(), "{CLEAR_LINE}");
            }
        });
        let _running = running;
        render()
    })
}
