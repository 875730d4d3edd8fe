! Explicit Euler steps of the heat equation on a rod whose ends are held at their first temperatures.
subroutine heat(n, steps, first, diffusivity, dx, dt, last)
  implicit none
  integer, intent(in) :: n, steps
  real(8), intent(in) :: first(n), diffusivity, dx, dt
  real(8), intent(out) :: last(n)
  real(8), allocatable :: before(:)
  integer :: step, i

  if (n < 3) error stop 'the rod needs three points'
  allocate(before(n))
  last = first
  do step = 1, steps
    before = last
    do i = 2, n - 1
      last(i) = before(i) + diffusivity * dt / dx**2 * (before(i - 1) - 2 * before(i) + before(i + 1))
    end do
  end do
  deallocate(before)
end subroutine
