# What builds and runs the client and the gateway; see ../install.md.
channels:
  - conda-forge
dependencies:
  - c-compiler
  - sysroot_linux-64=2.28 # the oldest glibc that the programs will run on
  - cmake
  - ninja
  - pkg-config
  - gettext-tools
  - glib
  - jansson
  - libcurl
  - openssl
  - zlib # for pkg-config, since GLib and libcurl name it
