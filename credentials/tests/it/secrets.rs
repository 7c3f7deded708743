//! `enc:` values.

use credentials::{SecretError, SecretKey, reveal};
use secrecy::ExposeSecret;

use crate::support::{ENCRYPTED, KEY};

#[test]
fn values_from_the_python_engine_decrypt() {
    let upper_case = "F0E1D2C3B4A5968778695A4B3C2D1E0FF0E1D2C3B4A5968778695A4B3C2D1E0F";
    for (key, value, plaintext) in [
        (KEY, ENCRYPTED, "Admin@123"),
        (
            upper_case,
            "enc:5DMllGslUf1lxTTx:TKueIa1hxFXSppuSSYPmzSURKxMW+nCT72WsMHABW7J3",
            "口令:pä ss/✓",
        ),
        (KEY, "enc:hTW7ERHwgLPDB6/V:9BCEIVNWLlobc7lDZdoufQ==", ""),
    ] {
        let key = SecretKey::from_hex(key).unwrap();
        assert_eq!(key.decrypt(value).unwrap().expose_secret(), plaintext);
    }
}

#[test]
fn each_encryption_differs_and_decrypts() {
    let key = SecretKey::generate().unwrap();
    let copy = SecretKey::from_hex(key.to_hex().expose_secret()).unwrap();
    let values = [key.encrypt("口令").unwrap(), key.encrypt("口令").unwrap()];

    assert_ne!(values[0], values[1]);
    assert_eq!(reveal(&values[1], Some(&copy)).unwrap().expose_secret(), "口令");
    assert_eq!(reveal("plain", None).unwrap().expose_secret(), "plain");
}

#[test]
fn nothing_falls_back_to_plaintext() {
    let key = SecretKey::from_hex(KEY).unwrap();
    for (value, expected) in [
        ("enc:", SecretError::MalformedValue),
        ("enc:AAAA:AAAA", SecretError::MalformedValue),
        ("enc:jjWGMH9kzD71RbPn:!", SecretError::MalformedValue),
        ("enc:jjWGMH9kzD71RbPn:", SecretError::DoesNotDecrypt),
        (&ENCRYPTED.replace("4GMA", "5GMA"), SecretError::DoesNotDecrypt),
    ] {
        assert_eq!(reveal(value, Some(&key)).unwrap_err(), expected, "{value}");
    }
    for digits in ["", &KEY[2..], &format!("{KEY}00"), &KEY.replace('a', "g")] {
        assert_eq!(SecretKey::from_hex(digits).unwrap_err(), SecretError::MalformedKey);
    }
}
