module leaves
  implicit none
contains
  subroutine cube(x, y)
    real(8), intent(in) :: x
    real(8), intent(out) :: y
    y = x**3
  end subroutine

  subroutine rounded(x, y)
    real(8), intent(in) :: x
    real(8), intent(out) :: y
    y = anint(x)
  end subroutine
end module
