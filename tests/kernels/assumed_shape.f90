! Sections and components reach their procedures through the compiler's own descriptors.
! with: ../support/kernel.c
module shapes
  implicit none
  type :: state
    real(8), allocatable :: u(:)
    real(8) :: scale
  end type
contains
  function energy(u) result(total)
    real(8), intent(in) :: u(:)
    real(8) :: total
    total = sum(u**2) * u(size(u))
  end function

  subroutine advance(s, y)
    type(state), intent(inout) :: s
    real(8), intent(inout) :: y(:)
    integer :: i
    do i = 1, size(y)
      s%u(i) = s%u(i) * y(i) * s%scale
      y(i) = cos(s%u(i))
    end do
  end subroutine
end module

subroutine kernel(n, x, m, y) bind(C)
  use shapes
  implicit none
  integer, intent(in) :: n, m
  real(8), intent(inout) :: x(n), y(m)
  type(state) :: s

  allocate(s%u(n))
  s%u = x
  s%scale = energy(x(1:5:2))
  call advance(s, y)
  call advance(s, y(2:m:2))
  x(1) = dot_product(s%u, x) / n + maxval(y)
end subroutine
