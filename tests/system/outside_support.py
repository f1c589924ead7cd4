"""Certificate authorities such as a grid has, and proxies by the real grid-proxy-init."""
import datetime
import itertools

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.x509.oid import NameOID

from harness import run

PEM, DER = serialization.Encoding.PEM, serialization.Encoding.DER
ATTRIBUTES = {"DC": NameOID.DOMAIN_COMPONENT, "O": NameOID.ORGANIZATION_NAME,
              "OU": NameOID.ORGANIZATIONAL_UNIT_NAME, "CN": NameOID.COMMON_NAME,
              "UID": NameOID.USER_ID, "E": NameOID.EMAIL_ADDRESS}
SERIALS = itertools.count(1)


def at(seconds):
    return datetime.datetime.utcnow() + datetime.timedelta(seconds=seconds)


def name(*parts):
    return x509.Name([x509.NameAttribute(ATTRIBUTES[key], value)
                      for key, value in (part.split("=", 1) for part in parts)])


def person(common_name):
    return name("DC=org", "DC=lab", f"CN={common_name}")


def new_rsa():
    return rsa.generate_private_key(65537, 2048)


def key_pem(key, passphrase=None):
    return key.private_bytes(PEM, serialization.PrivateFormat.TraditionalOpenSSL,
                             serialization.BestAvailableEncryption(passphrase) if passphrase
                             else serialization.NoEncryption())


def write_private(path, data):
    path.write_bytes(data)
    path.chmod(0o600)
    return path


class Holder:
    """A key and its certificate, from `issuer` or from itself."""

    def __init__(self, subject, issuer=None, *, ca=False, key=None, seconds=86400 * 30, extra=()):
        self.key, self.issuer, self.revoked = key or new_rsa(), issuer, []
        builder = x509.CertificateBuilder(
            issuer.certificate.subject if issuer else subject, subject, self.key.public_key(),
            next(SERIALS), at(-3600), at(seconds),
        ).add_extension(x509.BasicConstraints(ca, None), True).add_extension(
            x509.KeyUsage(True, False, not ca, False, False, ca, ca, False, False), True)
        for extension in extra:
            builder = builder.add_extension(extension, True)
        self.certificate = builder.sign((issuer or self).key, hashes.SHA256())
        self.pem = self.certificate.public_bytes(PEM)

    def crl(self, age=600, seconds=86400, encoding=PEM):
        builder = x509.CertificateRevocationListBuilder(self.certificate.subject, at(-age),
                                                        at(seconds))
        for holder in self.revoked:
            builder = builder.add_revoked_certificate(x509.RevokedCertificateBuilder(
                holder.certificate.serial_number, at(-age)).build())
        return builder.sign(self.key, hashes.SHA256()).public_bytes(encoding)

    def file(self, folder, *chain):
        return write_private(folder / f"{self.certificate.serial_number}.pem",
                             key_pem(self.key) + b"".join(one.pem for one in (self, *chain)))

    def proxy(self, seconds=3600, subject=None, path_length=None):
        """What grid-proxy-init will not make: a very short one, or one with a wrong name."""
        inherit_all = x509.UnrecognizedExtension(
            x509.ObjectIdentifier("1.3.6.1.5.5.7.1.14"),
            bytes.fromhex(("300c" if path_length is None else f"300f0201{path_length:02x}")
                          + "300a06082b06010505071501"))
        return Holder(x509.Name([*(subject or self.certificate.subject), *name("CN=12345")]), self,
                      key=self.key, seconds=seconds, extra=[inherit_all])


def igtf_folder(folder, authorities, patterns='"/DC=org/DC=lab/*"'):
    """Each under its name and its hash, with a list, a signing policy and what else lies there."""
    for number, authority in enumerate(authorities):
        pem = folder / f"ca{number}.pem"
        pem.write_bytes(authority.pem)
        hashed, subject = run("openssl", "x509", "-in", pem, "-noout", "-hash", "-subject",
                              "-nameopt", "compat").stdout.splitlines()
        (folder / f"{hashed}.0").symlink_to(pem.name)
        (folder / f"{hashed}.r0").write_bytes(authority.crl())
        (folder / f"{hashed}.signing_policy").write_text(
            f"# it's generated\naccess_id_CA  X509  '{subject.removeprefix('subject=')}'\n"
            f"pos_rights  globus  CA:sign\ncond_subjects  globus  '{patterns}'\n")
        (folder / f"ca{number}.info").write_text("alias = ca\n")
        (folder / f"ca{number}.crl_url").write_text("http://ca.example.org/crl\n")
    return folder


def grid_proxy_init(source, trusted, *options):
    """`source` is a file with a key and its chain. Returns the proxy's file."""
    out = source.with_name(f"proxy{next(SERIALS)}")
    run("grid-proxy-init", "-q", "-cert", source, "-key", source, "-certdir", trusted, "-out", out,
        *options)
    return out
