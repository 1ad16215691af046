//! The generated types.

pub const DESCRIPTORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.bin"));
pub const COMMENTED_DESCRIPTORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/commented-descriptors.bin"));

/// The build script withholds Debug from messages that can hold a secret. This prints their name alone.
macro_rules! opaque_debug {
    ($($message:ident),*) => {
        $(impl std::fmt::Debug for $message {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.debug_struct(stringify!($message)).finish_non_exhaustive()
            }
        })*
    };
}

pub mod v1 {
    tonic::include_proto!("narthex.v1");
    opaque_debug!(AzureStorage, GcsStorage, S3Encryption, S3Storage, SwiftStorage);
    opaque_debug!(ConfigureClusterRequest, InviteMemberResponse);
}

pub mod cortexops {
    tonic::include_proto!("cortexops");
}

pub mod storage {
    tonic::include_proto!("storage");
    opaque_debug!(AzureStorageSpec, GcsStorageSpec, S3StorageSpec, SseConfig, SwiftStorageSpec);
}
