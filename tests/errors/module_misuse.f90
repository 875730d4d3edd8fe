! error: gradient in `main`: the arrays that `fixed_size` takes must be assumed-shape
! error: hessian in `main`: the arrays that `passed_on` takes must be assumed-shape
! error: jacobian in `main`: `elsewhere` has no body in this file
! error: hessian_vector in `main`: cannot differentiate `calls_unknown`
! error: check_gradient in `main`: the first argument is not a known procedure
real(8) function fixed_size(x)
  real(8) :: x(2)
  fixed_size = x(1)*x(2)
end function

real(8) function passed_on(x)
  real(8) :: x(200)
  passed_on = norm2(x)
end function

program main
  use ferrozyme
  implicit none
  real(8), external :: fixed_size, passed_on
  interface
    subroutine elsewhere(x, y)
      real(8), intent(in) :: x(:)
      real(8), intent(out) :: y(:)
    end subroutine
  end interface
  procedure(real(8)), pointer :: chosen
  interface
    subroutine choose(f)
      procedure(real(8)), pointer :: f
    end subroutine
  end interface
  real(8) :: x(2) = 1, g(2), h(2, 2)
  call choose(chosen)
  call gradient(fixed_size, x, g)
  call hessian(passed_on, x, h)
  call jacobian(elsewhere, x, g, h)
  call hessian_vector(calls_unknown, x, x, g)
  call check_gradient(chosen, x)
contains
  real(8) function calls_unknown(x)
    real(8), intent(in) :: x(:)
    real(8), external :: unknown
    calls_unknown = unknown(x(1))
  end function
end program
