! Conjugate gradients on a Cartesian grid of ranks, as applications write it: a record of handles and allocatables,
! packed and strided halos, a parameter that the root broadcasts, and output. It must agree with a run on one rank.
! ranks: 2 4
! routes: plugin-O3 opt-O2
module decomposition
  implicit none
  include 'mpif.h'
  integer, parameter :: dp = kind(1d0), side = 12
  type :: grid
    integer :: comm, rank, nx, ny, x0, y0, row, neighbours(4), requests(8)
    real(dp) :: spacing
    real(dp), allocatable :: outgoing(:, :), incoming(:, :)
  end type
  type(grid) :: g
contains
  subroutine decompose(parent)
    integer, intent(in) :: parent
    integer :: ranks, dims(2), coords(2), e
    call mpi_comm_size(parent, ranks, e)
    dims = 0
    call mpi_dims_create(ranks, 2, dims, e)
    call mpi_cart_create(parent, 2, dims, [.true., .false.], .false., g%comm, e)
    call mpi_comm_rank(g%comm, g%rank, e)
    call mpi_cart_coords(g%comm, g%rank, 2, coords, e)
    call mpi_cart_shift(g%comm, 0, 1, g%neighbours(1), g%neighbours(2), e)
    call mpi_cart_shift(g%comm, 1, 1, g%neighbours(3), g%neighbours(4), e)
    g%nx = side/dims(1); g%ny = side/dims(2); g%x0 = coords(1)*g%nx; g%y0 = coords(2)*g%ny
    g%spacing = 1d0/side
    call mpi_type_vector(g%ny, 1, g%nx + 2, mpi_double_precision, g%row, e)
    call mpi_type_commit(g%row, e)
    allocate (g%outgoing(g%nx, 3:4), g%incoming(g%nx, 3:4))
  end subroutine

  subroutine release()
    integer :: e
    call mpi_type_free(g%row, e)
    call mpi_comm_free(g%comm, e)
    deallocate (g%outgoing, g%incoming)
  end subroutine

  subroutine exchange(u)
    real(dp), intent(inout) :: u(0:g%nx + 1, 0:g%ny + 1)
    integer :: k, e
    g%outgoing(:, 3) = u(1:g%nx, 1)
    g%outgoing(:, 4) = u(1:g%nx, g%ny)
    do k = 3, 4
      call mpi_irecv(g%incoming(:, k), g%nx, mpi_real8, g%neighbours(k), 7 - k, g%comm, g%requests(k), e)
      call mpi_isend(g%outgoing(:, k), g%nx, mpi_real8, g%neighbours(k), k, g%comm, g%requests(k + 2), e)
    end do
    call mpi_sendrecv(u(1, 1), 1, g%row, g%neighbours(1), 1, u(g%nx + 1, 1), 1, g%row, g%neighbours(2), 1, &
                      g%comm, mpi_status_ignore, e)
    call mpi_sendrecv(u(g%nx, 1), 1, g%row, g%neighbours(2), 1, u(0, 1), 1, g%row, g%neighbours(1), 1, &
                      g%comm, mpi_status_ignore, e)
    call mpi_waitall(4, g%requests(3:6), mpi_statuses_ignore, e)
    if (e /= mpi_success) call mpi_abort(g%comm, 1, e)
    if (g%neighbours(3) /= mpi_proc_null) u(1:g%nx, 0) = g%incoming(:, 3)
    if (g%neighbours(4) /= mpi_proc_null) u(1:g%nx, g%ny + 1) = g%incoming(:, 4)
  end subroutine

  real(dp) function dot(a, b)
    real(dp), intent(in) :: a(:, :), b(:, :)
    integer :: e
    dot = sum(a*b)
    call mpi_allreduce(mpi_in_place, dot, 1, mpi_double_precision, mpi_sum, g%comm, e)
  end function

  subroutine solve(shift, source, cost)
    real(dp), intent(inout) :: shift
    real(dp), intent(in) :: source(side, side)
    real(dp), intent(out) :: cost
    real(dp), allocatable :: u(:, :), r(:, :), p(:, :), q(:, :)
    real(dp) :: norm, previous, step, started
    character(40) :: line
    integer :: iteration, e
    started = mpi_wtime()
    call mpi_bcast(shift, 1, mpi_double_precision, 0, g%comm, e)
    associate (nx => g%nx, ny => g%ny)
      r = source(g%x0 + 1:g%x0 + nx, g%y0 + 1:g%y0 + ny)*g%spacing
      allocate (u(nx, ny), p(0:nx + 1, 0:ny + 1), source=0d0)
      p(1:nx, 1:ny) = r
      norm = dot(r, r)
      do iteration = 1, 6
        call exchange(p)
        q = (4 + shift)*p(1:nx, 1:ny) - p(:nx - 1, 1:ny) - p(2:, 1:ny) - p(1:nx, :ny - 1) - p(1:nx, 2:)
        step = norm/dot(p(1:nx, 1:ny), q)
        u = u + step*p(1:nx, 1:ny)
        r = r - step*q
        previous = norm
        norm = dot(r, r)
        if (g%rank == 0) write (line, '(2es12.3)') norm, mpi_wtime() - started
        if (norm < 1d-20) exit
        p(1:nx, 1:ny) = r + norm/previous*p(1:nx, 1:ny)
      end do
    end associate
    cost = 0
    call mpi_reduce(sum(u**3), cost, 1, mpi_double_precision, mpi_sum, 0, g%comm, e)
  end subroutine
end module

program main
  use enzyme
  use decomposition
  implicit none
  real(dp) :: serial(0:side*side + 1), parallel(0:side*side + 1)
  integer :: rank, e
  call mpi_init(e)
  call mpi_comm_rank(mpi_comm_world, rank, e)
  serial = derivatives(mpi_comm_self)
  parallel = derivatives(mpi_comm_world)
  call mpi_finalize(e)
  if (.not. maxval(abs(parallel - serial)) < 1d-12*maxval(abs(serial))) error stop 'the ranks change the derivatives'
  if (.not. abs(serial(0) - sum(serial(1:))) < 1d-12*abs(serial(0))) error stop 'the modes disagree'
  if (rank == 0) print '(a)', 'PASS'
contains
  ! The tangent along a direction of ones, and then the gradient.
  function derivatives(comm) result(d)
    integer, intent(in) :: comm
    real(dp) :: d(0:side*side + 1), source(side*side), ones(side*side), shift, dshift, cost, seed
    integer :: i
    call decompose(comm)
    source = [(1 + sin(0.3d0*i), i=1, side*side)]
    ones = 1; d = 0; seed = 1; dshift = 1
    shift = merge(0.5d0, -9d0, g%rank == 0)
    call enzyme_fwddiff(solve, shift, dshift, source, ones, cost, d(0))
    ! The ranks have no room for a tape, so they run their iterations again.
    call enzyme_autodiff(solve, enzyme_budget, merge(100, 0, comm == mpi_comm_self), &
                         shift, d(1), source, d(2), cost, seed)
    call mpi_allreduce(mpi_in_place, d, size(d), mpi_double_precision, mpi_sum, g%comm, e)
    call release()
  end function
end program
