//! Notices an HTTP/2 head that comes in parts. h2 decodes each part as it arrives, and shows nothing until the last.

const PREFACE: &[u8] = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";
const FRAME_HEAD_BYTES: usize = 9;
const HEADERS: u8 = 1;
const END_HEADERS: u8 = 4;

/// Follows what a client sends.
#[derive(Default)]
pub struct Frames {
    preface_seen: usize,
    head: Vec<u8>,
    payload_left: usize,
    is_done: bool,
}

impl Frames {
    /// True once, when these bytes begin the connection's first head in parts.
    pub fn finds_split_head(&mut self, mut bytes: &[u8]) -> bool {
        let preface = take(&mut bytes, PREFACE.len() - self.preface_seen);
        self.is_done |= !PREFACE[self.preface_seen..].starts_with(preface);
        self.preface_seen += preface.len();
        while !self.is_done && !bytes.is_empty() {
            self.payload_left -= take(&mut bytes, self.payload_left).len();
            self.head.extend(take(&mut bytes, FRAME_HEAD_BYTES - self.head.len()));
            let [high, middle, low, kind, flags, _, _, _, _] = self.head[..] else { break };
            if kind == HEADERS && flags & END_HEADERS == 0 {
                self.is_done = true;
                return true;
            }
            self.payload_left = u32::from_be_bytes([0, high, middle, low]) as usize;
            self.head.clear();
        }
        false
    }
}

fn take<'a>(bytes: &mut &'a [u8], most: usize) -> &'a [u8] {
    bytes.split_off(..most.min(bytes.len())).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_split_head_is_found_once_however_the_bytes_arrive() {
        let split = [0, 0, 0, HEADERS, 0, 0, 0, 0, 3];
        let whole = [0, 0, 9, HEADERS, END_HEADERS, 0, 0, 0, 1];
        let found = |parts: &[&[u8]], size| {
            let mut frames = Frames::default();
            parts.concat().chunks(size).filter(|bytes| frames.finds_split_head(bytes)).count()
        };
        for size in 1..70 {
            assert_eq!(found(&[PREFACE, &whole, &split], size), 0, "a payload is not a frame");
            assert_eq!(found(&[PREFACE, &whole, &split, &split, &split], size), 1);
            assert_eq!(found(&[b"POST /abcde HTTP/1.1\r\n\r\n", &split], size), 0);
        }
    }
}
