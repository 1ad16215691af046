//! Checks TLS material. Prometheus loads a file with a bad certificate, and fails only when it builds the client.

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use x509_parser::prelude::X509Certificate;
use x509_parser::public_key::PublicKey;

pub fn check_authorities(pem: &str) -> Result<(), String> {
    let usable = CertificateDer::pem_slice_iter(pem.as_bytes()).map_while(Result::ok).any(|der| parse(&der).is_some());
    if usable { Ok(()) } else { Err("holds no usable PEM certificate (-----BEGIN CERTIFICATE-----)".into()) }
}

pub fn check_identity(certificate: &str, key: &str) -> Result<(), String> {
    let der = CertificateDer::from_pem_slice(certificate.as_bytes()).ok();
    let certificate = der.as_deref().and_then(parse).ok_or("the client certificate is not a usable PEM certificate")?;
    let key = parse_key(key)?;
    if is_pair(&certificate, &key) { Ok(()) } else { Err("the client key does not belong to the certificate".into()) }
}

pub fn check_key(pem: &str) -> Result<(), String> {
    parse_key(pem).map(drop)
}

fn parse_key(pem: &str) -> Result<PrivateKeyDer<'static>, String> {
    PrivateKeyDer::from_pem_slice(pem.as_bytes())
        .map_err(|_| "the client key is not a PEM private key, or is encrypted".into())
}

/// Go refuses a negative serial number.
fn parse(der: &[u8]) -> Option<X509Certificate<'_>> {
    let (rest, certificate) = x509_parser::parse_x509_certificate(der).ok()?;
    (rest.is_empty() && *certificate.raw_serial().first()? < 0x80).then_some(certificate)
}

fn is_pair(certificate: &X509Certificate, key: &PrivateKeyDer) -> bool {
    let public = certificate.public_key();
    if let Ok(signer) = rustls::crypto::ring::sign::any_supported_type(key) {
        return signer.public_key().is_some_and(|derived| *derived == *public.raw);
    }
    // Go also reads keys that ring doesn't, such as P-521 and RSA-8192. Their encodings include the public part.
    let holds = |part: &[u8]| !part.is_empty() && key.secret_der().windows(part.len()).any(|window| window == part);
    match public.parsed() {
        Ok(PublicKey::RSA(rsa)) => holds(rsa.modulus),
        Ok(PublicKey::EC(point)) => point.key_size() > 384 && holds(point.data()),
        _ => false,
    }
}
