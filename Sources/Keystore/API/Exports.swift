// The public types of lower layers. Exporting whole modules would make libc and our C functions part of the interface.
@_exported import enum Enclaves.Backend
@_exported import enum Enclaves.Policy
@_exported import struct Formats.Handover
@_exported import struct Platform.EnclaveError
@_exported import enum Primitives.KeyAlgorithm
@_exported import struct Primitives.PublicKey
