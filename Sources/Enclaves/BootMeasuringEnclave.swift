/// A device into whose registers a boot is measured.
package protocol BootMeasuringEnclave: Enclave {
    /// Those into which nothing has been measured, so that they tell no boot from another.
    func unmeasuredRegisters(among numbers: [Int]) throws -> [Int]
}
