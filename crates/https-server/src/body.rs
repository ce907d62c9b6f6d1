//! What a response carries, and how it is read in bounded memory without blocking.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use tokio::task::JoinHandle;

/// How much is read at a time: four TLS records.
const CHUNK: usize = 64 * 1024;

/// The text of `/bytes`: lines of 63 printable characters.
static FILLER: [u8; CHUNK] = {
    let mut text = [b'\n'; CHUNK];
    let mut at = 0;
    while at < CHUNK {
        if at % 64 != 63 {
            text[at] = b'a' + ((at / 64 + at % 64) % 26) as u8;
        }
        at += 1;
    }
    text
};

#[derive(Clone, Debug, Default)]
pub(crate) enum Source {
    Memory(Bytes),
    Disk(Arc<File>),
    #[default]
    Filler,
}

/// A stretch of one source.
#[derive(Debug, Default)]
pub(crate) struct Piece {
    source: Source,
    range: Range<u64>,
}

impl Piece {
    pub(crate) fn new(source: Source, range: Range<u64>) -> Self {
        Self { source, range }
    }

    pub(crate) fn from_memory(bytes: impl Into<Bytes>) -> Self {
        let bytes = bytes.into();
        let range = 0..bytes.len() as u64;
        Self::new(Source::Memory(bytes), range)
    }

    fn len(&self) -> u64 {
        self.range.end - self.range.start
    }
}

/// The pieces of a response that are still to be sent.
#[derive(Debug, Default)]
pub(crate) struct Content {
    current: Piece,
    later: std::vec::IntoIter<Piece>,
    disk_read: Option<JoinHandle<io::Result<Bytes>>>,
}

impl From<Piece> for Content {
    fn from(current: Piece) -> Self {
        Self {
            current,
            ..Self::default()
        }
    }
}

impl From<Vec<Piece>> for Content {
    fn from(pieces: Vec<Piece>) -> Self {
        Self {
            later: pieces.into_iter(),
            ..Self::default()
        }
    }
}

impl Content {
    pub(crate) fn len(&self) -> u64 {
        self.current.len() + self.later.as_slice().iter().map(Piece::len).sum::<u64>()
    }

    pub(crate) fn poll_chunk(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<Option<Bytes>>> {
        while self.current.range.is_empty() {
            let Some(next) = self.later.next() else {
                return Poll::Ready(Ok(None));
            };
            self.current = next;
        }
        let Range { start, end } = self.current.range;
        let count = self.current.len().min(CHUNK as u64) as usize;
        let chunk = match &self.current.source {
            Source::Memory(bytes) => bytes.slice(start as usize..end as usize),
            Source::Filler => Bytes::from_static(&FILLER[..count]),
            Source::Disk(file) => ready!(poll_disk(&mut self.disk_read, file, start, count, cx))?,
        };
        if chunk.is_empty() {
            // The length is promised already, so only a broken connection can tell the client.
            return Poll::Ready(Err(io::Error::other("the file shrank while it was sent")));
        }
        self.current.range.start += chunk.len() as u64;
        Poll::Ready(Ok(Some(chunk)))
    }
}

/// Reads at once what the kernel has in memory, and leaves the rest to another thread.
fn poll_disk(
    running: &mut Option<JoinHandle<io::Result<Bytes>>>,
    file: &Arc<File>,
    offset: u64,
    count: usize,
    cx: &mut Context<'_>,
) -> Poll<io::Result<Bytes>> {
    let read = match running {
        Some(read) => read,
        None => {
            let mut buffer = vec![0; count];
            if let Some(filled) = read_without_waiting(file, &mut buffer, offset) {
                return Poll::Ready(Ok(Bytes::from(buffer).slice(..filled)));
            }
            let file = file.clone();
            running.insert(tokio::task::spawn_blocking(move || {
                let filled = file.read_at(&mut buffer, offset)?;
                Ok(Bytes::from(buffer).slice(..filled))
            }))
        }
    };
    let result = ready!(Pin::new(read).poll(cx));
    *running = None;
    Poll::Ready(result?)
}

#[cfg(target_os = "linux")]
fn read_without_waiting(file: &File, buffer: &mut [u8], offset: u64) -> Option<usize> {
    use rustix::io::{ReadWriteFlags, preadv2};
    let buffers = &mut [io::IoSliceMut::new(buffer)];
    let filled = preadv2(file, buffers, offset, ReadWriteFlags::NOWAIT).ok()?;
    // Some kernels answer zero where they should refuse.
    (filled > 0).then_some(filled)
}

#[cfg(not(target_os = "linux"))]
fn read_without_waiting(_: &File, _: &mut [u8], _: u64) -> Option<usize> {
    None
}
