! Importing the module without calling a hook changes nothing.
module smoothing
  use enzyme
  implicit none
  real, allocatable :: history(:)
contains
  subroutine smooth(u, passes)
    real, intent(inout) :: u(:)
    integer, intent(in) :: passes
    integer :: pass, n
    n = size(u)
    do pass = 1, passes
      u(2:n - 1) = (u(:n - 2) + u(3:))/2
    end do
    history = [history, sum(exp(u))]
  end subroutine
end module
