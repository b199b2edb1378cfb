// swift-tools-version: 6.2
import PackageDescription

// The git URL of enclave-pkcs11. ./run passes that of a local clone.
let repository = Context.environment["REPOSITORY"] ?? "https://example.com/enclave-pkcs11.git"

let package = Package(
    name: "Example",
    platforms: [.macOS(.v13)],
    dependencies: [.package(url: repository, branch: "main")],
    targets: [.executableTarget(name: "Example", dependencies: [.product(name: "Keystore", package: "enclave-pkcs11")])]
)
