! 100,000 gradients through allocatables, temporaries and a shadow with other strides leave the program's size as it was.
! routes: plugin-O0 plugin-O2
module model
  implicit none
  real(8), allocatable :: work(:)
contains
  subroutine relax(x, y)
    real(8), intent(in) :: x(:)
    real(8), intent(out) :: y
    real(8), allocatable :: state(:)
    integer :: step
    work = x
    state = work
    do step = 1, 2
      state = [state, sum(cshift(state, 1)*state)]
    end do
    y = state(size(state))
  end subroutine

  integer function pages()
    integer :: unit
    open (newunit=unit, file='/proc/self/statm', action='read')
    read (unit, *) pages
    close (unit)
  end function
end module

program main
  use model
  implicit none
  interface
    subroutine sections__enzyme_autodiff(f, x, dx, y, dy)
      external :: f
      real(8) :: x(:), dx(:), y, dy
    end subroutine
  end interface
  real(8) :: x(2) = [1, 2], dx(4), y, dy
  integer :: call, before

  allocate (work(2))
  do call = -10, 100000
    if (call <= 0) before = pages()
    dx = 0; dy = 1
    call sections__enzyme_autodiff(relax, x, dx(::2), y, dy)
    ! y = x1 x2 (1 + 2 x1 + 2 x2)
    if (any(dx /= [18, 0, 11, 0])) error stop 'wrong gradient'
  end do
  if (pages() > before + 16) error stop 'memory grows'
  print '(a)', 'PASS'
end program
