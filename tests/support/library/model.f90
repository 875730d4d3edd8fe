! The primal, and a rule for a routine of another file that passes tangents straight through it.
module model
  use leaves
  implicit none
  type :: forward_rule
    procedure(rounded), pointer, nopass :: primal => rounded
    procedure(rounded_forward), pointer, nopass :: forward => rounded_forward
  end type
  type(forward_rule) :: r__enzyme_register_derivative_rounded
contains
  subroutine rounded_forward(x, dx, y, dy)
    real(8), intent(in) :: x, dx
    real(8), intent(out) :: y, dy
    call rounded(x, y)
    dy = dx
  end subroutine

  subroutine f(x, y)
    real(8), intent(in) :: x
    real(8), intent(out) :: y
    real(8) :: a, b
    call cube(x, a)
    call rounded(x, b)
    y = a + b
  end subroutine
end module
