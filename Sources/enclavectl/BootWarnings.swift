extension Key {
    /// What the owner of a new key that is bound to registers must know.
    var bootWarnings: [String] {
        guard !pcrs.isEmpty else { return [] }
        let updates =
            "Warning: a firmware or boot loader update changes these registers, and strands the key. Rotate it "
            + "afterwards, and keep another way in."
        // The key has been made, so a failure here must not hide it.
        let device = try? token.enclave() as? any BootMeasuringEnclave
        guard let empty = try? device?.unmeasuredRegisters(among: pcrs), !empty.isEmpty else { return [updates] }
        let list = empty.map(String.init).joined(separator: ", ")
        return [
            updates,
            "Warning: this boot measured nothing into \(empty.count == 1 ? "register" : "registers") \(list), so that "
                + "part of the binding protects nothing. `tpm2_pcrread sha256` shows which are in use.",
        ]
    }
}
