//! Compiles the API with protox, so that no protoc is needed, and lists the console's files.

use std::error::Error;
use std::path::{Path, PathBuf};

use protox::prost::Message;

/// Messages that can hold a secret get no derived Debug.
const SECRET_HOLDERS: [&str; 12] = [
    ".narthex.v1.AzureStorage",
    ".narthex.v1.ConfigureClusterRequest",
    ".narthex.v1.GcsStorage",
    ".narthex.v1.InviteMemberResponse",
    ".narthex.v1.S3Encryption",
    ".narthex.v1.S3Storage",
    ".narthex.v1.SwiftStorage",
    ".storage.AzureStorageSpec",
    ".storage.GCSStorageSpec",
    ".storage.S3StorageSpec",
    ".storage.SSEConfig",
    ".storage.SwiftStorageSpec",
];

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=proto");
    let mut compiler = protox::Compiler::new(["proto"])?;
    compiler.include_imports(true).include_source_info(true);
    compiler.open_files(["narthex/v1/monitoring.proto", "cortexops/cortexops.proto"])?;
    let mut config = tonic_prost_build::Config::new();
    config.enable_type_names();
    tonic_prost_build::configure()
        .skip_debug(SECRET_HOLDERS)
        .compile_fds_with_config(compiler.file_descriptor_set(), config)?;
    write_descriptors(compiler)?;
    embed_console()
}

fn embed_console() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=console");
    let root = Path::new(&std::env::var("CARGO_MANIFEST_DIR")?).join("console");
    let mut entries = String::new();
    for file in walkdir::WalkDir::new(&root).sort_by_file_name() {
        let path = file?.into_path();
        if path.extension().is_some_and(|it| ["html", "css", "js", "svg"].iter().any(|served| it == *served)) {
            entries += &format!("({:?}, include_bytes!({path:?})),\n", path.strip_prefix(&root)?);
        }
    }
    Ok(std::fs::write(Path::new(&std::env::var("OUT_DIR")?).join("console.rs"), format!("&[\n{entries}]"))?)
}

/// Decoded, the positions in the source would take megabytes. Reflection needs only those that have a comment.
fn write_descriptors(mut compiler: protox::Compiler) -> Result<(), Box<dyn Error>> {
    let directory = PathBuf::from(std::env::var("OUT_DIR")?);
    let mut commented = compiler.file_descriptor_set();
    commented
        .file
        .iter_mut()
        .filter(|file| file.package() == "google.protobuf")
        .for_each(|file| file.source_code_info = None);
    for source in commented.file.iter_mut().filter_map(|file| file.source_code_info.as_mut()) {
        source.location.retain(|place| place.leading_comments.is_some() || place.trailing_comments.is_some());
    }
    std::fs::write(directory.join("commented-descriptors.bin"), commented.encode_to_vec())?;
    let bare = compiler.include_source_info(false).encode_file_descriptor_set();
    Ok(std::fs::write(directory.join("descriptors.bin"), bare)?)
}
