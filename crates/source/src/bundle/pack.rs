//! Files to an image. Every byte is written here, so that no library's update can change a digest.

use forelook_tree::Bytes;
use forelook_yaml::{Value, json};

use super::{Image, MANIFEST_TYPE, TITLE, gzip};
use crate::digest::sha256;

pub const EMPTY_TYPE: &str = "application/vnd.oci.empty.v1+json";
const LAYER_TYPE: &str = "application/vnd.oci.image.layer.v1.tar+gzip";
const ARTIFACT_TYPE: &str = "application/vnd.forelook.bundle.v1";

const BLOCK: usize = 512;
const NAME_FIELD: usize = 100;

/// One tar+gzip layer, titled `<base_name>.tar.gz`, with the files at its root. The same name and files give the same
/// bytes on any machine, at any time and in any order.
pub fn pack(base_name: &str, files: &[(String, &str)]) -> Image {
    let (config, layer) = (Bytes::from("{}"), Bytes::from(gzip::compress(&tar(files))));
    let describe = |media_type: &str, blob: &[u8]| {
        format!(r#""mediaType":"{media_type}","digest":"{}","size":{}"#, sha256(blob), blob.len())
    };
    let manifest = format!(
        r#"{{"schemaVersion":2,"mediaType":"{MANIFEST_TYPE}","artifactType":"{ARTIFACT_TYPE}","config":{{{}}},"layers":[{{{},"annotations":{{"{TITLE}":{}}}}}]}}"#,
        describe(EMPTY_TYPE, &config),
        describe(LAYER_TYPE, &layer),
        json::to_string(&Value::from(format!("{base_name}.tar.gz")), json::Format::COMPACT),
    );
    let blobs = [config, layer].map(|blob| (sha256(&blob), blob)).into();
    Image { digest: sha256(manifest.as_bytes()), manifest: manifest.into(), blobs }
}

fn tar(files: &[(String, &str)]) -> Vec<u8> {
    let mut files = Vec::from_iter(files);
    files.sort();
    let mut tar = Vec::new();
    for (path, content) in files {
        if path.len() > NAME_FIELD {
            append(&mut tar, b"././@LongLink", b'L', format!("{path}\0").as_bytes());
        }
        append(&mut tar, &path.as_bytes()[..path.len().min(NAME_FIELD)], b'0', content.as_bytes());
    }
    tar.extend([0; 2 * BLOCK]);
    tar
}

/// An entry in GNU's format, with the mode 644, root as its owner and the epoch as its time.
fn append(tar: &mut Vec<u8>, name: &[u8], kind: u8, content: &[u8]) {
    let mut header = [0; BLOCK];
    let numbers = format!("{:07o}\0{:07o}\0{:07o}\0{:011o}\0{:011o}\0{:8}", 0o644, 0, 0, content.len(), 0, "");
    for (offset, field) in [(0, name), (NAME_FIELD, numbers.as_bytes()), (156, &[kind]), (257, b"ustar  \0")] {
        header[offset..][..field.len()].copy_from_slice(field);
    }
    let checksum: u32 = header.iter().copied().map(u32::from).sum();
    header[148..155].copy_from_slice(format!("{checksum:06o}\0").as_bytes());
    tar.extend(header);
    tar.extend(content);
    tar.resize(tar.len().next_multiple_of(BLOCK), 0);
}
