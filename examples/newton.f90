! Solves Bratu's equation, u'' + lambda exp(u) = 0 with u = 0 at both ends, by Newton's method.
!
! Only the residual is written down. With its exact Jacobian, each step doubles the number of right digits.
program newton
  use, intrinsic :: iso_fortran_env, only: dp => real64
  use ferrozyme, only: jacobian
  implicit none
  integer, parameter :: n = 99, most_steps = 6
  real(dp), parameter :: lambda = 3, h = 1.0_dp/(n + 1)
  ! The exact solution's value in the middle.
  real(dp), parameter :: peak = 0.640147_dp
  real(dp) :: u(n), r(n), jac(n, n)
  integer :: step

  u = 0
  print '(a4,a12)', 'step', 'residual'
  do step = 0, most_steps
    call jacobian(residual, u, r, jac)
    print '(i4,es12.2)', step, norm2(r)
    if (norm2(r) < 1e-9_dp) exit
    call solve(jac, r)
    u = u - r
  end do

  print '(2(a,f7.5))', 'u(1/2) is ', maxval(u), ', and that of the exact solution is ', peak
  if (step > most_steps .or. abs(maxval(u) - peak) > 2*h**2) error stop 'the solution was not found'

contains

  subroutine residual(u, r)
    real(dp), intent(in) :: u(:)
    real(dp), intent(out) :: r(:)
    r = (eoshift(u, -1) - 2*u + eoshift(u, 1))/h**2 + lambda*exp(u)
  end subroutine residual

  ! Gaussian elimination, which leaves the solution in b. This matrix is definite, so it needs no pivoting.
  subroutine solve(a, b)
    real(dp), intent(inout) :: a(:, :), b(:)
    integer :: i, k

    do k = 1, size(b)
      do i = k + 1, size(b)
        b(i) = b(i) - a(i, k)/a(k, k)*b(k)
        a(i, k:) = a(i, k:) - a(i, k)/a(k, k)*a(k, k:)
      end do
    end do
    do k = size(b), 1, -1
      b(k) = (b(k) - dot_product(a(k, k + 1:), b(k + 1:)))/a(k, k)
    end do
  end subroutine solve

end program newton
