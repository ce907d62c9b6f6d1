//! HTTP/2 requests, any number at once on one connection.

use bytes::Bytes;
use h2::client::SendRequest;
use tokio::io::{AsyncRead, AsyncWrite};

use super::{Fault, Receiver, pace};
use crate::Cause;

/// As large as a browser's, so that flow control does not set the pace.
pub(super) const STREAM_WINDOW: u32 = 6 << 20;
pub(super) const CONNECTION_WINDOW: u32 = 15 << 20;
pub(super) const MAX_HEADER_LIST: u32 = 64 * 1024;
/// Assumed until the server's settings come; RFC 9113, section 6.5.2, advises no lower limit.
const INITIAL_STREAMS: usize = 100;

/// The connection says goodbye and closes once this is dropped.
#[derive(Clone)]
pub(crate) struct Connection {
    sender: SendRequest<Bytes>,
}

impl Connection {
    pub(super) async fn start(
        stream: impl AsyncRead + AsyncWrite + Unpin + 'static,
    ) -> Result<Self, Fault> {
        let handshake = h2::client::Builder::new()
            .enable_push(false)
            .initial_window_size(STREAM_WINDOW)
            .initial_connection_window_size(CONNECTION_WINDOW)
            .max_header_list_size(MAX_HEADER_LIST)
            .initial_max_send_streams(INITIAL_STREAMS)
            .handshake(stream);
        let (sender, driver) = handshake
            .await
            .map_err(|error| fault(&error, Cause::NoResponse))?;
        // Its errors reach the requests that they concern.
        tokio::task::spawn_local(driver);
        Ok(Self { sender })
    }

    pub(super) async fn exchange(
        &self,
        request: http::Request<()>,
        receiver: &mut impl Receiver,
    ) -> Result<(), Fault> {
        let unanswered = |error| fault(&error, Cause::NoResponse);
        let mut sender = self.sender.clone().ready().await.map_err(unanswered)?;
        let (response, _) = sender.send_request(request, true).map_err(unanswered)?;
        let response = response.await.map_err(|error| {
            // Only these say that the request was not looked at (RFC 9113, section 8.7).
            let declined = error.is_go_away() || error.reason() == Some(h2::Reason::REFUSED_STREAM);
            let closed = error
                .get_io()
                .is_some_and(|error| error.kind() != std::io::ErrorKind::ConnectionReset);
            if !declined && !closed {
                receiver.aborted();
            }
            unanswered(error)
        })?;
        receiver.begin();
        receiver.status(response.status().as_u16());
        let mut body = response.into_body();
        let cut = |error| fault(&error, Cause::CutResponse);
        while let Some(data) = body.data().await.transpose().map_err(cut)? {
            receiver.body(&data);
            pace(receiver).await;
            body.flow_control()
                .release_capacity(data.len())
                .map_err(cut)?;
        }
        Ok(())
    }
}

fn fault(error: &h2::Error, otherwise: Cause) -> Fault {
    match error.get_io() {
        // h2 keeps only the kind of an I/O error, and this is the kind of the engines' errors.
        Some(error) if error.kind() == std::io::ErrorKind::InvalidData => {
            Fault::new(Cause::Tls, error)
        }
        Some(error) => Fault::from_io(error, otherwise),
        None if error.is_library() && otherwise == Cause::NoResponse => Fault::new(
            Cause::BadResponse,
            format!("the response is not valid HTTP/2: {error}"),
        ),
        None => Fault::new(otherwise, error),
    }
}
