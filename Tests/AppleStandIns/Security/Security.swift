// The names are the SDK's.
// swift-format-ignore-file: AlwaysUseLowerCamelCase

import SimulatedMac

public final class CFAllocator {}
public final class CFError {}
public typealias CFTypeRef = AnyObject

public final class CFString: Sendable {
    let text: String

    init(_ text: String) { self.text = text }
}

public let kSecAttrAccessibleWhenUnlockedThisDeviceOnly = CFString("WhenUnlocked")
public let kSecAttrAccessibleAfterFirstUnlockThisDeviceOnly = CFString("AfterFirstUnlock")

public struct SecAccessControlCreateFlags: OptionSet, Sendable {
    public let rawValue: UInt

    public init(rawValue: UInt) { self.rawValue = rawValue }

    public static let userPresence = Self(rawValue: 1 << 0)
    public static let biometryAny = Self(rawValue: 1 << 1)
    public static let biometryCurrentSet = Self(rawValue: 1 << 3)
    public static let privateKeyUsage = Self(rawValue: 1 << 30)
    public static let applicationPassword = Self(rawValue: 1 << 31)
}

public final class SecAccessControl {
    package let protection: Mac.Protection

    init(_ protection: Mac.Protection) { self.protection = protection }
}

public func SecAccessControlCreateWithFlags(
    _ allocator: CFAllocator?, _ protection: CFTypeRef, _ flags: SecAccessControlCreateFlags,
    _ error: UnsafeMutablePointer<Unmanaged<CFError>?>?
) -> SecAccessControl? {
    let names: [String: SecAccessControlCreateFlags] = [
        "userPresence": .userPresence, "biometryAny": .biometryAny, "biometryCurrentSet": .biometryCurrentSet,
        "privateKeyUsage": .privateKeyUsage, "applicationPassword": .applicationPassword,
    ]
    let given = Set(names.filter { flags.contains($1) }.keys)
    return (protection as? CFString).map { SecAccessControl(Mac.Protection(flags: given, accessibility: $0.text)) }
}
