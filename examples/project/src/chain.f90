! Unit weights on springs, between two walls.
module chain
  use springs, only: spring_energy
  implicit none
  real(8), parameter :: spacing = 1.2d0
contains
  real(8) function energy(heights)
    real(8), intent(in) :: heights(:)
    energy = sum(heights) + sum(spring_energy(hypot(spacing, [heights, 0d0] - [0d0, heights])))
  end function
end module
