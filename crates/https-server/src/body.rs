//! What a response carries, and how it is read in bounded memory without blocking.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use tokio::task::JoinHandle;

/// The most that is read at a time: four TLS records.
pub(crate) const CHUNK: usize = 64 * 1024;

/// The text of `/bytes`: lines of 63 printable characters. It repeats, so a chunk can start anywhere.
static FILLER: [u8; 2 * CHUNK] = {
    let mut text = [b'\n'; 2 * CHUNK];
    let mut at = 0;
    while at < text.len() {
        if at % 64 != 63 {
            text[at] = b'a' + ((at % CHUNK / 64 + at % 64) % 26) as u8;
        }
        at += 1;
    }
    text
};

#[derive(Clone, Debug, Default)]
pub(crate) enum Source {
    /// Counted in the cache's budget.
    Cached(Bytes),
    /// Counted for each connection that sends it.
    Generated(Bytes),
    Disk(Arc<OpenFile>),
    #[default]
    Filler,
}

/// A descriptor that all readers of a file share, counted for as long as it is open.
#[derive(Debug)]
pub(crate) struct OpenFile {
    pub(crate) file: File,
    count: Arc<AtomicU64>,
}

impl OpenFile {
    pub(crate) fn new(file: File, count: Arc<AtomicU64>) -> Self {
        count.fetch_add(1, Relaxed);
        Self { file, count }
    }
}

impl Drop for OpenFile {
    fn drop(&mut self) {
        self.count.fetch_sub(1, Relaxed);
    }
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
        Self::new(Source::Generated(bytes), range)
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
    /// Of all pieces together, which every layer asks for.
    len: u64,
    disk_read: Option<JoinHandle<io::Result<Bytes>>>,
}

impl From<Piece> for Content {
    fn from(current: Piece) -> Self {
        Self {
            len: current.len(),
            current,
            ..Self::default()
        }
    }
}

impl From<Vec<Piece>> for Content {
    fn from(pieces: Vec<Piece>) -> Self {
        Self {
            len: pieces.iter().map(Piece::len).sum(),
            later: pieces.into_iter(),
            ..Self::default()
        }
    }
}

impl Content {
    pub(crate) fn len(&self) -> u64 {
        self.len
    }

    /// The memory that is held for this response alone.
    pub(crate) fn weight(&self) -> u64 {
        let is_generated = |piece: &&Piece| matches!(piece.source, Source::Generated(_));
        let generated: u64 = self.pieces().filter(is_generated).map(Piece::len).sum();
        generated + size_of_val(self.later.as_slice()) as u64
    }

    pub(crate) fn holds_descriptor(&self) -> bool {
        self.pieces()
            .any(|piece| matches!(piece.source, Source::Disk(_)))
    }

    fn pieces(&self) -> impl Iterator<Item = &Piece> {
        [&self.current].into_iter().chain(self.later.as_slice())
    }

    /// The next bytes, `most` at most, of a content that is not at its end.
    pub(crate) fn poll_chunk(
        &mut self,
        cx: &mut Context<'_>,
        most: usize,
    ) -> Poll<io::Result<Bytes>> {
        while self.current.range.is_empty()
            && let Some(next) = self.later.next()
        {
            self.current = next;
        }
        let start = self.current.range.start;
        let count = self.current.len().min(most.min(CHUNK) as u64) as usize;
        let mut chunk = match &self.current.source {
            Source::Cached(bytes) | Source::Generated(bytes) => {
                bytes.slice(start as usize..start as usize + count)
            }
            Source::Filler => Bytes::from_static(&FILLER[start as usize % CHUNK..][..count]),
            Source::Disk(file) => ready!(poll_disk(&mut self.disk_read, file, start, count, cx))?,
        };
        // A read that had to wait may have begun when there was more room.
        chunk.truncate(count);
        if chunk.is_empty() {
            // The length is promised already, so only a broken connection can tell the client.
            return Poll::Ready(Err(io::Error::other("the file shrank while it was sent")));
        }
        self.current.range.start += chunk.len() as u64;
        self.len -= chunk.len() as u64;
        Poll::Ready(Ok(chunk))
    }
}

/// Reads at once what the kernel has in memory, and leaves the rest to another thread.
fn poll_disk(
    running: &mut Option<JoinHandle<io::Result<Bytes>>>,
    open: &Arc<OpenFile>,
    offset: u64,
    count: usize,
    cx: &mut Context<'_>,
) -> Poll<io::Result<Bytes>> {
    let read = match running {
        Some(read) => read,
        None => {
            let mut buffer = vec![0; count];
            if let Some(filled) = read_without_waiting(&open.file, &mut buffer, offset) {
                return Poll::Ready(Ok(Bytes::from(buffer).slice(..filled)));
            }
            let open = open.clone();
            running.insert(tokio::task::spawn_blocking(move || {
                let filled = open.file.read_at(&mut buffer, offset)?;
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
