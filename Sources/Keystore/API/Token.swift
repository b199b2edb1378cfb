import Approval
import Enclaves

/// A set of keys under one PIN, on one device.
public final class Token: @unchecked Sendable {
    let record: TokenRecord
    let store: Store
    private let settings: Settings
    private let callersApprover: any Approver
    private let lock = Lock()
    private var openEnclave: (any Enclave)?
    private var mark: ChangeMark?
    let lastPINStatus = LastKnown<PINStatus>()
    let lastHadPIN = LastKnown<Bool>()

    init(_ record: TokenRecord, in keystore: TokenStore) {
        self.record = record
        store = keystore.store
        settings = keystore.settings
        callersApprover = keystore.approver
    }

    public var label: String { record.label.text }

    /// 16 hexadecimal digits, random for each token.
    public var serial: String { record.serial }

    package var slot: Int { record.slot }

    package var labelBytes: Bytes { record.label }

    /// A software token that was made on a machine with no machine id.
    package var isBoundToSecretAlone: Bool { record.root.isEmpty }

    public func backend() throws -> Backend {
        guard let backend = Backend(rawValue: record.backend) else {
            throw EnclaveError.tooNew("The token has the back end \(record.backend.quoted)")
        }
        return backend
    }

    /// Making it touches no device.
    package func enclave() throws -> any Enclave {
        try lock.withLock {
            let enclave = try openEnclave ?? backend().enclave(tcti: record.tcti, settings: settings)
            openEnclave = enclave
            return enclave
        }
    }

    /// With the token's secret it can also make keys and seals.
    func boundEnclave(owner secret: TokenSecret? = nil) throws -> any BoundEnclave {
        try enclave().bound(to: record.root, owner: secret?.ownerCredential())
    }

    package func approver() throws -> any Approver { try enclave().approver(else: callersApprover) }

    /// Throws `.foreignDevice` if the token belongs to another device, or another error if its own is out of reach.
    public func checkDevice() throws { try boundEnclave().check(deviceKey: deviceKey()) }

    /// Read afresh each time, so that nothing works after a wipe.
    func deviceKey() throws -> SecretBytes {
        guard let secret = try store.open()?.deviceSecret() else { throw store.folder.missingSecret }
        let key = try DeviceKey.derive(from: secret, serial: serial)
        guard try DeviceKey.check(key) == record.deviceCheck else {
            throw EnclaveError.foreignDevice("This token was made on another device, or before a wipe")
        }
        return key
    }

    /// The state of the store when the token was last seen in it.
    var lastMark: ChangeMark? { lock.withLock { mark } }

    func read<Result>(waits: Bool = true, _ body: (Database, ChangeMark?) throws -> Result) throws -> Result {
        try present(
            store.read(waits: waits) { database, fresh in
                guard try database.contains(record) else { throw EnclaveError.tokenRemoved }
                lock.withLock { mark = fresh }
                return try body(database, fresh)
            })
    }

    func write<Result>(_ body: (Database) throws -> Result) throws -> Result {
        try present(store.write { try $0.contains(record) ? body($0) : present(nil) })
    }

    private func present<Result>(_ result: Result?) throws -> Result {
        guard let result else { throw EnclaveError.tokenRemoved }
        return result
    }
}
