//! Compiles the API with protox, so that no protoc is needed.

use std::error::Error;
use std::path::PathBuf;

/// Messages that can hold a secret get no derived Debug.
const SECRET_HOLDERS: [&str; 10] = [
    ".narthex.v1.AzureStorage",
    ".narthex.v1.GcsStorage",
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
    std::fs::write(
        PathBuf::from(std::env::var("OUT_DIR")?).join("descriptors.bin"),
        compiler.encode_file_descriptor_set(),
    )?;
    let mut config = tonic_prost_build::Config::new();
    config.enable_type_names();
    tonic_prost_build::configure()
        .skip_debug(SECRET_HOLDERS)
        .compile_fds_with_config(compiler.file_descriptor_set(), config)?;
    Ok(())
}
