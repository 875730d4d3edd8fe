! Indexing a record's array makes its second integer look like the upper half of a real.
module kernel
  implicit none
  integer, parameter :: dp = kind(1d0), n = 2, m = 6
  type :: history
    integer :: first = 1, count = 0
    real(dp) :: values(m)
  end type
contains
  recursive subroutine push(past, value, repeats)
    type(history), intent(inout) :: past
    real(dp), intent(in) :: value
    integer, intent(in) :: repeats
    past%count = past%count + 1
    past%values(past%count) = value**2
    if (repeats > 1) call push(past, 2*value, repeats - 1)
  end subroutine
  subroutine f(x, y)
    real(dp), intent(in) :: x(n)
    real(dp), intent(out) :: y(m)
    type(history) :: past
    call push(past, x(1), 3)
    call push(past, x(1)*x(2), 3)
    y = past%values*past%count
  end subroutine
end module

module start
  use kernel, only: dp
  real(dp), parameter :: point(*) = [0.4_dp, -0.3_dp]
end module

include '../../support/jacobian_at.inc'
