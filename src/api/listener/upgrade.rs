//! Lets TLS in through the API server's proxy for Services, which speaks only HTTP. After an upgrade it relays bytes,
//! so the client's token and certificate get past it.

use std::io::{Error, ErrorKind, Result};

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};

use crate::api::UPGRADE_PROTOCOL;

/// What an HTTP `GET` starts with, and a TLS handshake doesn't.
pub const FIRST_BYTE: u8 = b'G';
const LONGEST_HEAD: usize = 8 << 10;

/// Answers the request that comes before the handshake.
pub async fn accept(socket: &mut (impl AsyncRead + AsyncWrite + Unpin)) -> Result<()> {
    let mut head = Vec::new();
    // The client sends nothing more until it has the answer.
    while !head.ends_with(b"\r\n\r\n") {
        let room = LONGEST_HEAD.saturating_sub(head.len()) as u64;
        if (&mut *socket).take(room).read_buf(&mut head).await? == 0 {
            return Err(ErrorKind::UnexpectedEof.into());
        }
    }
    let wanted = format!("upgrade: {UPGRADE_PROTOCOL}");
    if !String::from_utf8_lossy(&head).lines().any(|line| line.eq_ignore_ascii_case(&wanted)) {
        socket.write_all(b"HTTP/1.1 400 Bad Request\r\nContent-Length: 19\r\n\r\nthis port uses TLS\n").await?;
        return Err(Error::other("the client speaks plain HTTP"));
    }
    let answer =
        format!("HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: {UPGRADE_PROTOCOL}\r\n\r\n");
    socket.write_all(answer.as_bytes()).await
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn answer(request: &str) -> (bool, String) {
        let ((mut client, mut server), mut answer) = (tokio::io::duplex(64 << 10), String::new());
        client.write_all(request.as_bytes()).await.unwrap();
        let is_accepted = accept(&mut server).await.is_ok();
        drop(server);
        client.read_to_string(&mut answer).await.unwrap();
        (is_accepted, answer.chars().take(12).collect())
    }

    #[tokio::test]
    async fn only_a_short_request_for_our_protocol_is_upgraded() {
        let asking =
            |padding: usize| format!("GET /{} HTTP/1.1\r\nUpgrade: {UPGRADE_PROTOCOL}\r\n\r\n", "a".repeat(padding));
        assert_eq!(answer(&asking(0)).await, (true, "HTTP/1.1 101".into()));
        assert_eq!(answer("GET / HTTP/1.1\r\n\r\n").await, (false, "HTTP/1.1 400".into()));
        assert_eq!(answer(&asking(LONGEST_HEAD)).await, (false, String::new()));
    }
}
