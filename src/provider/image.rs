//! Which of a tool's images a provider takes. One that it rejects fails the whole request, and
//! every later one of that conversation.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_PAD_INDIFFERENT;
use imagesize::{ImageSize, ImageType};
use serde_json::Value;

use super::Format;

/// The types that every provider takes.
const MEDIA_TYPES: [(&str, ImageType); 4] = [
    ("image/png", ImageType::Png),
    ("image/jpeg", ImageType::Jpeg),
    ("image/gif", ImageType::Gif),
    ("image/webp", ImageType::Webp),
];
/// Anthropic's and Bedrock's limit on the width and the height.
const MAX_PIXELS: usize = 8000;
/// 3.75 MiB, as base64.
const BEDROCK_MAX_LENGTH: usize = 5 * 1024 * 1024;
const BEDROCK_MAX_IMAGES: usize = 20;

pub struct Image<'a> {
    pub media_type: &'a str,
    /// Base64.
    pub data: &'a str,
    /// None if its header cannot be read.
    size: Option<ImageSize>,
}

impl<'a> Image<'a> {
    /// None if the MCP content block is no image of a type that providers take.
    pub fn of_block(block: &'a Value) -> Option<Self> {
        let (declared, data) = (block["mimeType"].as_str()?, block["data"].as_str()?);
        let is_known = MEDIA_TYPES.iter().any(|(known, _)| *known == declared);
        let header = is_known.then(|| read_header(data))?;
        (!data.is_empty()).then(|| Self {
            // Anthropic rejects an image that is not of the type that it is said to be.
            media_type: header.map_or(declared, |(actual, _)| actual),
            data,
            size: header.map(|(_, size)| size),
        })
    }

    /// What the model reads in its place, if `format` rejects it after `earlier` images in the message.
    pub fn substitute(&self, format: Format, earlier: usize) -> Option<String> {
        let why = match (format, self.size) {
            (Format::Anthropic | Format::Bedrock, Some(ImageSize { width, height }))
                if width.max(height) > MAX_PIXELS =>
            {
                format!("it is {width}x{height} pixels, and the limit is {MAX_PIXELS} a side")
            }
            (Format::Bedrock, _) if self.data.len() > BEDROCK_MAX_LENGTH => {
                "it is larger than 3.75 MB".into()
            }
            // The program has to decode it for its SDK.
            (Format::Bedrock, _) if !is_base64(self.data) => "it is not base64".into(),
            (Format::Bedrock, _) if earlier >= BEDROCK_MAX_IMAGES => {
                format!("a message holds at most {BEDROCK_MAX_IMAGES} images")
            }
            _ => return None,
        };
        Some(format!("[{} not shown: {why}]", self.media_type))
    }
}

fn is_base64(data: &str) -> bool {
    let digits = data
        .strip_suffix("==")
        .or(data.strip_suffix('='))
        .unwrap_or(data);
    data.len().is_multiple_of(4)
        && (digits.bytes()).all(|byte| byte.is_ascii_alphanumeric() || b"+/".contains(&byte))
}

/// Decodes ever more of the start, since a JPEG's size comes after metadata of any length.
fn read_header(data: &str) -> Option<(&'static str, ImageSize)> {
    let mut length = 64_usize;
    loop {
        let start = data.get(..length.min(data.len()))?;
        let bytes = STANDARD_PAD_INDIFFERENT.decode(start).ok()?;
        let kind = imagesize::image_type(&bytes).ok()?;
        let (media_type, _) = MEDIA_TYPES.iter().find(|(_, known)| *known == kind)?;
        match imagesize::blob_size(&bytes) {
            Ok(size) => return Some((media_type, size)),
            Err(_) if length >= data.len() => return None,
            Err(_) => length = length.saturating_mul(4),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// The start of an image of each type.
    fn headers(width: u16, height: u16) -> [(&'static str, Vec<u8>); 4] {
        let (w, h) = (width.to_be_bytes(), height.to_be_bytes());
        let le = |side: u16| side.to_le_bytes();
        let metadata = [&b"\xff\xe1\xff\xff"[..], &[0; 0xfffd]].concat().repeat(2);
        let webp = b"RIFF\0\0\0\0WEBPVP8X\x0a\0\0\0\0\0\0\0";
        let parts: [(_, &[&[u8]]); 4] = [
            (
                "image/png",
                &[b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0", &w, b"\0\0", &h],
            ),
            (
                "image/jpeg",
                &[b"\xff\xd8", &metadata, b"\xff\xc0\0\x11\x08", &h, &w],
            ),
            (
                "image/gif",
                &[b"GIF89a", &le(width), &le(height), b"\0\0\0"],
            ),
            (
                "image/webp",
                &[webp, &le(width - 1), b"\0", &le(height - 1), b"\0"],
            ),
        ];
        parts.map(|(media_type, parts)| (media_type, parts.concat()))
    }

    fn block(bytes: &[u8]) -> Value {
        json!({"mimeType": "image/png", "data": STANDARD_PAD_INDIFFERENT.encode(bytes)})
    }

    #[test]
    fn the_header_gives_the_type_and_either_side_may_be_too_long() {
        for (width, height, fits) in [(8000, 8000, true), (8001, 1, false), (1, 8001, false)] {
            for (media_type, bytes) in headers(width, height) {
                let block = block(&bytes);
                let image = Image::of_block(&block).unwrap();
                assert_eq!(image.media_type, media_type);
                let text = format!(
                    "[{media_type} not shown: it is {width}x{height} pixels, and the limit is 8000 a side]"
                );
                let expected = (!fits).then_some(text);
                assert_eq!(image.substitute(Format::Anthropic, 0), expected);
                assert_eq!(image.substitute(Format::Bedrock, 0), expected);
                assert_eq!(image.substitute(Format::OpenaiResponses, 0), None);
            }
        }
    }

    #[test]
    fn an_unreadable_header_leaves_the_image_as_declared() {
        let [_, (_, jpeg), ..] = headers(9000, 9000);
        let text = json!({"mimeType": "image/png", "data": format!("a{}", "é".repeat(64))});
        for block in [block(&jpeg[..70_000]), block(b"?"), text] {
            let image = Image::of_block(&block).unwrap();
            assert_eq!(image.media_type, "image/png");
            assert_eq!(image.substitute(Format::Anthropic, 0), None);
        }
    }

    #[test]
    fn bedrock_gets_only_what_can_be_decoded() {
        for (data, is_valid) in [
            ("AA==", true),
            ("A+/9", true),
            ("AA", false),
            ("A===", false),
            ("AA\n=", false),
        ] {
            let block = json!({"mimeType": "image/png", "data": data});
            let image = Image::of_block(&block).unwrap();
            assert_eq!(
                image.substitute(Format::Bedrock, 0).is_none(),
                is_valid,
                "{data}"
            );
        }
    }

    #[test]
    fn bedrock_limits_the_bytes_too() {
        for (length, fits) in [(3_932_160, true), (3_932_161, false)] {
            let block = block(&vec![0; length]);
            let image = Image::of_block(&block).unwrap();
            assert_eq!(image.substitute(Format::Bedrock, 0).is_none(), fits);
        }
    }
}
