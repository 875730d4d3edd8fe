! Allocatable, automatic and pointer arrays, which are overwritten and freed before the reverse sweep.
! with: ../support/kernel.c
subroutine kernel(n, x, m, y) bind(C)
  implicit none
  integer, intent(in) :: n, m
  real(8), intent(inout) :: x(n), y(m)
  real(8) :: automatic(n)
  real(8), allocatable :: table(:, :), row(:)
  real(8), pointer :: aimed(:)
  integer :: i, j, status

  automatic = x * x
  allocate(table(m, 3), stat=status)
  if (status /= 0) error stop 'no memory'
  do j = 1, 3
    allocate(row(0:m - 1))
    do i = 1, m
      row(i - 1) = automatic(i + j - 1) * y(i)
    end do
    table(:, j) = sin(row)
    deallocate(row)
  end do
  allocate(aimed(m))
  aimed = table(:, 1) * table(:, 2)
  y = aimed * table(:, 3)
  deallocate(aimed)
end subroutine
