! A custom rule has one lane, so a Jacobian that meets one takes its directions one at a time.
! routes: plugin-O2
module rounding
  implicit none
  type :: rule
    procedure(round), pointer, nopass :: primal => round
    procedure(round_forward), pointer, nopass :: forward => round_forward
  end type
  type(rule) :: r__enzyme_register_derivative_round
contains
  subroutine round(x)
    real(8), intent(inout) :: x
    x = anint(x)
  end subroutine
  subroutine round_forward(x, dx)
    real(8), intent(inout) :: x, dx
    call round(x)
  end subroutine
  subroutine model(x, y)
    real(8), intent(in) :: x(:)
    real(8), intent(out) :: y(:)
    y = x
    call round(y(1))
    y(2) = y(1)*y(2)
  end subroutine
end module

program main
  use ferrozyme
  use rounding
  implicit none
  real(8) :: y(2), jac(2, 2)
  call jacobian(model, [2.9d0, 5d0], y, jac)
  if (any([jac, y] /= [1, 5, 0, 3, 3, 15])) error stop 'the rule was not used'
  print '(a)', 'PASS'
end program
