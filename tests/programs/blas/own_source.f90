! A routine whose source is in the program is differentiated as written, whatever its name.
! flags: -lblas
! routes: plugin-O0 plugin-O2
module kernel
  implicit none
  integer, parameter :: dp = kind(1d0), n = 4, m = 2
contains
  subroutine f(x, y)
    real(dp), intent(in) :: x(n)
    real(dp), intent(out) :: y(m)
    y = x(3:)
    call dscal(2, x(1), y, 1)
    call daxpy(2, x(2), x, 1, y, 1)
  end subroutine
end module

subroutine dscal(n, alpha, x, step)
  integer :: n, step
  real(8) :: alpha, x(*)
  x(1:n*step:step) = alpha**2*x(1:n*step:step)
end subroutine

include '../../support/jacobian.inc'
