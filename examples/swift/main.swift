// Finds the shape of a hanging chain of springs, by descending the gradient of its energy.
import Glibc

struct Spring {
  let stiffness = 40.0, span = 0.25, restLength = 0.2

  func energy(rise: Double) -> Double {
    let stretch = hypot(span, rise) - restLength
    return stiffness * stretch * stretch / 2
  }
}

// A hook takes a C function, which is what @_cdecl makes.
@_cdecl("spring_energy")
public func springEnergy(_ rise: Double) -> Double {
  Spring().energy(rise: rise)
}

// Unit weights hang between two posts of height zero.
@_cdecl("chain_energy")
public func chainEnergy(_ start: UnsafePointer<Double>?, _ count: Int) -> Double {
  let heights = UnsafeBufferPointer(start: start, count: count)
  let rises = UnsafeMutableBufferPointer<Double>.allocate(capacity: count + 1)
  defer { rises.deallocate() }
  for i in 0...count {
    rises[i] = (i < count ? heights[i] : 0) - (i > 0 ? heights[i - 1] : 0)
  }
  return heights.reduce(0, +) + rises.reduce(0) { $0 + Spring().energy(rise: $1) }
}

var heights = [Double](repeating: 0, count: 7)
for _ in 0..<2000 {
  var gradient = [Double](repeating: 0, count: heights.count)
  __enzyme_autodiff_array(chainEnergy, heights, &gradient, heights.count)
  heights = zip(heights, gradient).map { $0 - 0.01 * $1 }
}
print("The middle of the chain hangs at \(heights[3]).")

// At rest, each post carries half of the weight.
let load = __enzyme_autodiff_scalar(springEnergy, -heights[0])
let again = __enzyme_fwddiff_scalar(springEnergy, -heights[0], 1)
guard abs(load - 3.5) < 1e-9 && abs(again - load) < 1e-12 else {
  print("FAIL: a post carries \(load) by reverse mode and \(again) by forward mode")
  exit(1)
}
print("PASS")
