//! OpenSSL's traditional key encryption, which a PEM header such as
//! `DEK-Info: AES-256-CBC,<IV>` announces. `openssl genrsa -aes256` wrote it before OpenSSL 3.

use cbc::cipher::block_padding::Pkcs7;
use cbc::cipher::{BlockCipherDecrypt, BlockModeDecrypt, KeyInit, KeyIvInit};
use md5::{Digest, Md5};
use secrecy::zeroize::Zeroizing;

#[derive(Debug, PartialEq)]
pub(super) enum Undecrypted {
    UnknownCipher,
    WrongPassword,
}

pub(super) fn decrypt(
    dek_info: &str,
    ciphertext: &[u8],
    password: &str,
) -> Result<Vec<u8>, Undecrypted> {
    let (cipher, iv) = dek_info.split_once(',').ok_or(Undecrypted::UnknownCipher)?;
    let iv = hex::decode(iv.trim()).map_err(|_| Undecrypted::UnknownCipher)?;
    let decrypt = match cipher.trim() {
        "AES-128-CBC" => decrypt_with::<aes::Aes128>,
        "AES-192-CBC" => decrypt_with::<aes::Aes192>,
        "AES-256-CBC" => decrypt_with::<aes::Aes256>,
        "DES-EDE3-CBC" => decrypt_with::<des::TdesEde3>,
        _ => return Err(Undecrypted::UnknownCipher),
    };
    decrypt(ciphertext, password, &iv)
}

fn decrypt_with<C: BlockCipherDecrypt + KeyInit>(
    ciphertext: &[u8],
    password: &str,
    iv: &[u8],
) -> Result<Vec<u8>, Undecrypted> {
    // OpenSSL's `EVP_BytesToKey`, with MD5, one round and the start of the IV as its salt.
    let salt = iv.get(..8).ok_or(Undecrypted::UnknownCipher)?;
    let hash = |before: &[u8]| {
        Md5::new().chain_update(before).chain_update(password).chain_update(salt).finalize()
    };
    let first = hash(&[]);
    let key = Zeroizing::new([&first[..], &hash(&first)[..]].concat());

    let cipher = cbc::Decryptor::<C>::new_from_slices(&key[..C::key_size()], iv)
        .map_err(|_| Undecrypted::UnknownCipher)?;
    let mut buffer = Zeroizing::new(ciphertext.to_vec());
    let plaintext = cipher.decrypt_padded::<Pkcs7>(&mut buffer);
    plaintext.map(<[u8]>::to_vec).map_err(|_| Undecrypted::WrongPassword)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_openssl_encrypted_decrypts() {
        for (dek_info, ciphertext) in [
            ("AES-128-CBC,000102030405060708090A0B0C0D0E0F", "d4e196a55c8a369e4c6aab25e674a799"),
            ("AES-192-CBC,000102030405060708090A0B0C0D0E0F", "b075df2481c0e9fa4c7a138ebfde9496"),
            ("AES-256-CBC,000102030405060708090A0B0C0D0E0F", "02db8cdd492b3fe7a46205fc127c0e1e"),
            ("DES-EDE3-CBC,0001020304050607", "57152b09e1ccedbc"),
        ] {
            let ciphertext = hex::decode(ciphertext).unwrap();
            assert_eq!(decrypt(dek_info, &ciphertext, "pä ss").unwrap(), b"no key");
            assert_eq!(decrypt(dek_info, &ciphertext, "other"), Err(Undecrypted::WrongPassword));
        }
        for unknown in ["RC2-CBC,0001020304050607", "AES-128-CBC,0001020304050607", "AES-128-CBC"] {
            assert_eq!(decrypt(unknown, &[0; 16], "pä ss"), Err(Undecrypted::UnknownCipher));
        }
    }
}
