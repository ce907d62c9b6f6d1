//! Sleeping until a fetch is due. tokio's timer rounds up to a millisecond, which would count as
//! latency and can be longer than the whole fetch.

use std::io;
use std::time::Instant;

/// A timerfd. tokio's pipe is its safe way to wait for a descriptor to become readable.
#[cfg(target_os = "linux")]
pub(super) struct Timer(tokio::net::unix::pipe::Receiver);

#[cfg(target_os = "linux")]
impl Timer {
    pub(super) fn new() -> io::Result<Self> {
        use rustix::time::{TimerfdClockId, TimerfdFlags, timerfd_create};

        let timer = timerfd_create(
            TimerfdClockId::Monotonic,
            TimerfdFlags::NONBLOCK | TimerfdFlags::CLOEXEC,
        )?;
        tokio::net::unix::pipe::Receiver::from_owned_fd_unchecked(timer).map(Self)
    }

    pub(super) async fn sleep_until(&self, time: Instant) -> io::Result<()> {
        use rustix::time::{Itimerspec, TimerfdTimerFlags, Timespec, timerfd_settime};

        // A wake-up may be left over from a sleep that was cancelled, so the clock decides.
        while let Some(left) = time
            .checked_duration_since(Instant::now())
            .filter(|left| !left.is_zero())
        {
            let once = Itimerspec {
                it_interval: Timespec::default(),
                it_value: left.try_into().map_err(io::Error::other)?,
            };
            timerfd_settime(&self.0, TimerfdTimerFlags::empty(), &once)?;
            self.0.readable().await?;
            // Clears the readiness without a read, since arming the timer resets it anyway.
            let _ = self
                .0
                .try_io(|| Err::<(), _>(io::ErrorKind::WouldBlock.into()));
        }
        Ok(())
    }
}

#[cfg(not(target_os = "linux"))]
pub(super) struct Timer;

#[cfg(not(target_os = "linux"))]
impl Timer {
    pub(super) fn new() -> io::Result<Self> {
        Ok(Self)
    }

    pub(super) async fn sleep_until(&self, time: Instant) -> io::Result<()> {
        tokio::time::sleep_until(time.into()).await;
        Ok(())
    }
}
